; C += A * B for square matrices. It names no target, so that each case can choose one.

define void @product(i64 %n, ptr %C, ptr %A, ptr %B) {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %for.i, label %exit

for.i:
  %i = phi i64 [ 0, %entry ], [ %i.next, %end.i ]
  %row = mul nsw i64 %i, %n
  br label %for.j

for.j:
  %j = phi i64 [ 0, %for.i ], [ %j.next, %end.j ]
  %ij = add nsw i64 %row, %j
  %c.at = getelementptr inbounds double, ptr %C, i64 %ij
  br label %for.k

for.k:
  %k = phi i64 [ 0, %for.j ], [ %k.next, %for.k ]
  %ik = add nsw i64 %row, %k
  %a.at = getelementptr inbounds double, ptr %A, i64 %ik
  %kn = mul nsw i64 %k, %n
  %kj = add nsw i64 %kn, %j
  %b.at = getelementptr inbounds double, ptr %B, i64 %kj
  %a = load double, ptr %a.at, align 8
  %b = load double, ptr %b.at, align 8
  %c = load double, ptr %c.at, align 8
  %term = fmul double %a, %b
  %sum = fadd double %c, %term
  store double %sum, ptr %c.at, align 8
  %k.next = add nuw nsw i64 %k, 1
  %k.more = icmp slt i64 %k.next, %n
  br i1 %k.more, label %for.k, label %end.j

end.j:
  %j.next = add nuw nsw i64 %j, 1
  %j.more = icmp slt i64 %j.next, %n
  br i1 %j.more, label %for.j, label %end.i

end.i:
  %i.next = add nuw nsw i64 %i, 1
  %i.more = icmp slt i64 %i.next, %n
  br i1 %i.more, label %for.i, label %exit

exit:
  ret void
}
