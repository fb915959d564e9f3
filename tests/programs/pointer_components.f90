! Plain sweeps and single loops over pointer arrays, which may be sections of any stride, and may overlap.
! expect: new
! expect: original
! expect: gain
! expect remark: made its subscripts regular
include '../support/bench.inc'

module kernels
  implicit none
  type fields
    real(8), pointer :: u(:, :), v(:, :)
  end type
contains
  subroutine differ(own, n)
    type(fields), intent(in) :: own
    integer, intent(in) :: n
    integer :: i, j
    do j = 1, n
      do i = 2, n - 1
        own%v(i, j) = own%u(i + 1, j) - 0.5d0 * own%u(i - 1, j)
      end do
    end do
  end subroutine

  subroutine blend(own, n, j)
    type(fields), intent(in) :: own
    integer, intent(in) :: n, j
    integer :: i
    do i = 1, n
      own%v(i, j) = own%v(i, j) / 3 + own%u(i, j)
    end do
  end subroutine
end module

program pointer_components
  use bench
  use kernels
  implicit none
  real(8), allocatable, target :: x(:, :), y(:, :)
  type(fields) :: all(5)
  integer :: n, i
  n = opaque(301)
  allocate (x(2 * n, n), y(2 * n, n))
  all(1) = fields(x(:n, :), y(2:, :))
  all(2) = fields(x(::2, :), y)
  all(3) = fields(x, y(n:1:-1, :))
  all(4) = fields(x, x(2:, :))
  all(5) = fields(x(:, n:1:-1), y)
  do i = 1, size(all)
    call fill(x, size(x))
    call fill(y, size(y))
    !dir$ noinline
    call differ(all(i), n)
    !dir$ noinline
    call blend(all(i), n, 7)
    call digest('x', x, size(x))
    call digest('y', y, size(y))
  end do
end program
