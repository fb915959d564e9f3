! Triangular loops and fixed columns, over arrays in a module, of assumed shape, and in a record.
! expect: gain
! expect: original
! expect remark: rows of
! compare-flags: -ffp-contract=off
include '../support/bench.inc'

module shared
  implicit none
  real(8), allocatable :: a(:, :), b(:, :)
  integer :: n
  type pair
    real(8), allocatable :: a(:, :), b(:, :)
    integer :: n
  end type
contains
  subroutine in_module()
    integer :: i, j, k
    do i = n, 1, -1 ! must gain
      do j = 1, i
        b(j, i) = 0.75d0 * b(j, i)
      end do
      do k = 1, n
        do j = 1, i
          b(j, i) = b(j, i) + a(k, i) * a(k, j)
        end do
      end do
    end do
  end subroutine

  subroutine of_assumed_shape(n, a, b)
    integer, intent(in) :: n
    real(8) :: a(:, :), b(:, :)
    integer :: i, j, k
    do i = n, 1, -1 ! must gain
      do j = 1, i
        b(j, i) = 0.75d0 * b(j, i)
      end do
      do k = 1, n
        do j = 1, i
          b(j, i) = b(j, i) + a(k, i) * a(k, j)
        end do
      end do
    end do
  end subroutine

  subroutine solve(n, a, b)
    integer, intent(in) :: n
    real(8) :: a(:, :), b(:, :)
    integer :: i, j, k
    do k = n, 1, -1 ! must gain
      do i = 1, n
        b(i, k) = b(i, k) / (a(k, k) + n)
      end do
      do j = 1, k - 1
        do i = 1, n
          b(i, j) = b(i, j) - a(k, j) * b(i, k)
        end do
      end do
    end do
  end subroutine

  subroutine from_last_column(n, a, b)
    integer, intent(in) :: n
    real(8) :: a(:, :), b(:, :)
    integer :: i, j
    do j = 1, n ! must gain
      b(j, n) = a(j, n)
      do i = n - 1, 1, -1
        b(j, i) = 0.5d0 * b(j, i + 1) + a(j, i)
      end do
    end do
  end subroutine

  subroutine in_record(own)
    type(pair) :: own
    integer :: i, j, k
    do k = 1, own%n ! must gain
      do j = 1, k - 1
        do i = 1, own%n
          own%b(i, k) = own%b(i, k) - own%a(j, k) / own%n * own%b(i, j)
        end do
      end do
    end do
  end subroutine
end module

program columns_by_descriptor
  use bench
  use shared
  implicit none
  integer, parameter :: sizes(4) = [1, 2, 37, 301]
  type(pair) :: own
  integer :: case, step
  do case = 1, size(sizes)
    n = opaque(sizes(case))
    allocate (a(2 * n, n), b(2 * n, n))
    call fill(a, size(a))
    call fill(b, size(b))
    !dir$ noinline
    call in_module()
    do step = 1, 2
      !dir$ noinline
      call of_assumed_shape(n, a(::step, :), b(:, n:1:-1))
      !dir$ noinline
      call solve(n, a, b(::step, :))
      !dir$ noinline
      call from_last_column(n, a(:, n:1:-1), b(::step, :))
    end do
    call digest('b', b, size(b))
    own = pair(a, b, n)
    !dir$ noinline
    call in_record(own)
    call digest('record', own%b, size(b))
    deallocate (a, b)
  end do
end program
