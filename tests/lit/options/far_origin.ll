; isl's scheduler would read the result at time `end`, after as many empty iterations as `origin`.
; RUN: env POLLY_RS_OPTIONS="-polly-optimizer=isl -polly-process-unprofitable" \
; RUN:   %opt -passes=polly-rs -pass-remarks-missed=polly-rs -disable-output %s 2>&1 | FileCheck %s
; CHECK: left alone: {{.*}}large gaps

target datalayout = "e-m:e-i64:64-i128:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define float @diagonal(i32 %first, i64 %end, ptr %row, float %start) {
entry:
  %origin = zext i32 %first to i64
  %count = sub nuw nsw i64 %end, %origin
  %cell = getelementptr inbounds float, ptr %row, i64 %count
  br label %loop

loop:
  %i = phi i64 [ %origin, %entry ], [ %next, %loop ]
  %sum = phi float [ %start, %entry ], [ %more, %loop ]
  %index = sub nuw nsw i64 %i, %origin
  %at = getelementptr inbounds float, ptr %row, i64 %index
  %term = load float, ptr %at
  %more = fadd float %sum, %term
  store float %more, ptr %cell
  %next = add nuw nsw i64 %i, 1
  %last = icmp eq i64 %next, %end
  br i1 %last, label %done, label %loop

done:
  ret float %more
}
