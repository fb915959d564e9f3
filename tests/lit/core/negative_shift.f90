! flang adds the extent to a negative remainder with `nuw`. A changed routine must not keep that poison.
! REQUIRES: flang
! RUN: %flang -O3 -ffp-contract=off -S -emit-llvm %s -o %t.ll
! RUN: grep -q polly_rs.done %t.ll
! RUN: FileCheck %s < %t.ll
! CHECK:     %[[REST:[0-9a-z.]+]] = srem i64 -1,
! CHECK-NOT: add nuw {{.*}}%[[REST]]{{(,|$)}}
! CHECK:     ret void
subroutine mix(b, c)
  real(8) :: b(:, :), c(:, :)
  c = transpose(b) + cshift(b, -1, 2) * c
end subroutine
