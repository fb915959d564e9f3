! LLVM unrolls the steps into three nests, whose only store stands under a test that never holds.
! REQUIRES: flang
! RUN: env POLLY_RS_OPTIONS=-polly-process-unprofitable %flang -O3 -march=znver4 -c -o /dev/null %s \
! RUN:   -Rpass-analysis=polly-rs -Rpass-missed=polly-rs 2>&1 | FileCheck %s --implicit-check-not='internal error'
! CHECK: left alone

subroutine last_row(n, a, c)
  integer :: n, i, j, step
  real(8) :: a(n, n), c(n, n), t
  do step = 1, 3
    do i = 2, n - 1
      do j = i + 1, n - 1
        t = 0.25d0 * (c(i - 1, j) + a(n - 1, j) + c(j, i))
        if (i == n - 1) a(n, j - 1) = a(n, j - 1) + t / n
      end do
    end do
  end do
end subroutine
