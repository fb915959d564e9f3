; An access of three bytes is split into its parts, unless it is volatile.
; RUN: env POLLY_RS_OPTIONS=-polly-process-unprofitable %opt -passes=polly-rs -S %s | FileCheck %s

target datalayout = "e-m:e-i64:64-i128:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: define void @plain(
; CHECK: polly.start
define void @plain(ptr noalias %to, ptr noalias %from, i64 %n) {
entry:
  br label %columns

columns:
  %j = phi i64 [ 0, %entry ], [ %j.next, %column.end ]
  br label %rows

rows:
  %i = phi i64 [ 0, %columns ], [ %i.next, %rows ]
  %source = getelementptr inbounds [100 x [3 x i8]], ptr %from, i64 %i, i64 %j
  %target = getelementptr inbounds [100 x [3 x i8]], ptr %to, i64 %i, i64 %j
  %pixel = load i24, ptr %source, align 1
  store i24 %pixel, ptr %target, align 1
  %i.next = add nuw nsw i64 %i, 1
  %i.more = icmp slt i64 %i.next, %n
  br i1 %i.more, label %rows, label %column.end

column.end:
  %j.next = add nuw nsw i64 %j, 1
  %j.more = icmp slt i64 %j.next, 100
  br i1 %j.more, label %columns, label %end

end:
  ret void
}

; CHECK-LABEL: define void @watched(
; CHECK-NOT: polly.start
; CHECK: load volatile i24
; CHECK-NOT: polly.start
define void @watched(ptr noalias %to, ptr noalias %from, i64 %n) {
entry:
  br label %columns

columns:
  %j = phi i64 [ 0, %entry ], [ %j.next, %column.end ]
  br label %rows

rows:
  %i = phi i64 [ 0, %columns ], [ %i.next, %rows ]
  %source = getelementptr inbounds [100 x [3 x i8]], ptr %from, i64 %i, i64 %j
  %target = getelementptr inbounds [100 x [3 x i8]], ptr %to, i64 %i, i64 %j
  %pixel = load volatile i24, ptr %source, align 1
  store i24 %pixel, ptr %target, align 1
  %i.next = add nuw nsw i64 %i, 1
  %i.more = icmp slt i64 %i.next, %n
  br i1 %i.more, label %rows, label %column.end

column.end:
  %j.next = add nuw nsw i64 %j, 1
  %j.more = icmp slt i64 %j.next, 100
  br i1 %j.more, label %columns, label %end

end:
  ret void
}
