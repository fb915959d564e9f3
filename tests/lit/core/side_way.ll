; The second loop's bound is read again on one way between the loops, and on another that the fused
; region does not take. The guard must not use the value from that other way.
; RUN: env POLLY_RS_OPTIONS=-polly-process-unprofitable %opt -passes=polly-rs -S %s 2>&1 \
; RUN:   | FileCheck %s --implicit-check-not="internal error"
; CHECK: polly.start

target datalayout = "e-m:e-i64:64-i128:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @two_sweeps(ptr noalias %a, ptr noalias %b, ptr noalias %size, i64 %n, i1 %flag) {
entry:
  br i1 %flag, label %first, label %side

first:
  %i = phi i64 [ 0, %entry ], [ %i.next, %first ]
  %a.i = getelementptr inbounds double, ptr %a, i64 %i
  store double 1.0, ptr %a.i
  %i.next = add nuw nsw i64 %i, 1
  %i.more = icmp slt i64 %i.next, %n
  br i1 %i.more, label %first, label %between

between:
  %read = load i64, ptr %size
  br label %join

side:
  %read.aside = load i64, ptr %size
  br label %join

join:
  %m = phi i64 [ %read, %between ], [ %read.aside, %side ]
  br label %second

second:
  %j = phi i64 [ 0, %join ], [ %j.next, %second ]
  %a.j = getelementptr inbounds double, ptr %a, i64 %j
  %b.j = getelementptr inbounds double, ptr %b, i64 %j
  %value = load double, ptr %a.j
  store double %value, ptr %b.j
  %j.next = add nuw nsw i64 %j, 1
  %j.more = icmp slt i64 %j.next, %m
  br i1 %j.more, label %second, label %done

done:
  ret void
}
