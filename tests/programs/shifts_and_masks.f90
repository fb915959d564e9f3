! CSHIFT, EOSHIFT and WHERE, for which flang makes temporary arrays, and descriptors that are read under a test.
! expect: new, expect: gain, expect: original
! expect remark: assigned directly, without a temporary array
include '../support/bench.inc'

module kernels
  implicit none
contains
  subroutine around(a, c)
    real(8) :: a(:, :), c(:, :)
    c = 0.25d0 * (cshift(a, 1, 1) + cshift(a, -1, 1) + cshift(a, 1, 2) + cshift(a, -1, 2))
  end subroutine

  subroutine in_place(a)
    real(8) :: a(:, :)
    a = a + 0.1d0 * (cshift(a, 2, 1) + cshift(a, -1, 1) - 2 * a)
  end subroutine

  subroutine off_the_end(a, c)
    real(8) :: a(:, :), c(:, :)
    c = c + eoshift(a, 1, dim=1) - eoshift(a, -1, dim=1)
  end subroutine

  subroutine cap(a, c)
    real(8) :: a(:, :), c(:, :)
    where (a > 0.5d0) a = 0.9d0 * a + 0.01d0 * c
  end subroutine

  subroutine spread_where(n, a)
    integer :: n
    real(8) :: a(:, :)
    where (a(2:n, :) > 0.4d0) a(2:n, :) = 0.5d0 * (a(1:n - 1, :) + a(2:n, :))
  end subroutine

  ! The optional array is absent whenever no cell passes the test.
  subroutine mark(n, m, a, limit, marks)
    integer :: n, m, i, j
    real(8) :: a(n, m), limit
    real(8), optional :: marks(:, :)
    do j = 1, m
      do i = 1, n
        if (a(i, j) > limit) marks(i, j) = a(i, j) - limit
      end do
    end do
  end subroutine
end module

program shifts_and_masks
  use bench
  use kernels
  implicit none
  integer, parameter :: rows(6) = [1, 2, 5, 37, 64, 130], columns(6) = [9, 1, 4, 29, 2, 70]
  integer, volatile :: k
  real(8), allocatable :: a(:, :), c(:, :)
  do k = 1, 6
    associate (n => rows(k), m => columns(k))
      allocate (a(n, m), c(n, m))
      call fill(a, n * m)
      !dir$ noinline
      call around(a, c)
      !dir$ noinline
      call around(a(::2, :), c(::2, :))
      !dir$ noinline
      call in_place(a)
      !dir$ noinline
      call off_the_end(a, c)
      !dir$ noinline
      call cap(a, c)
      !dir$ noinline
      call spread_where(n, a)
      !dir$ noinline
      call mark(n, m, a, 0.5d0, c)
      !dir$ noinline
      call mark(n, m, a, 9d0)
      call digest('a', a, n * m)
      call digest('c', c, n * m)
      deallocate (a, c)
    end associate
  end do
end program
