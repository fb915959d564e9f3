! Array statements that flang computes into a temporary, beside twins that need theirs.
! expect: new
! expect: original
include '../support/bench.inc'

module kernels
  implicit none
  type :: fields
    real(8), allocatable :: u(:, :), v(:, :)
  end type
contains
  subroutine update(s, n)
    class(fields), intent(inout) :: s
    integer, intent(in) :: n
    s%u(2:n - 1, 2:n - 1) = s%u(2:n - 1, 2:n - 1) + 0.1d0 * (s%v(3:n, 2:n - 1) - s%v(1:n - 2, 2:n - 1))
  end subroutine

  subroutine read_ahead(u, n)
    integer, intent(in) :: n
    real(8), intent(inout) :: u(n, n)
    u(1:n - 1, 1:n - 1) = 0.5d0 * (u(2:n, 1:n - 1) + u(1:n - 1, 2:n))
  end subroutine

  subroutine read_behind(u, n)
    integer, intent(in) :: n
    real(8), intent(inout) :: u(n, n)
    u(2:n, 2:n) = 0.5d0 * (u(1:n - 1, 2:n) + u(2:n, 2:n))
    u(2:n, 2:n) = 0.5d0 * (u(2:n, 1:n - 1) + u(2:n, 2:n))
  end subroutine

  subroutine mirror(u, n)
    integer, intent(in) :: n
    real(8), intent(inout) :: u(n, n)
    u = u + 0.5d0 * u(n:1:-1, :)
  end subroutine

  subroutine through_pointers(p, q)
    real(8), pointer, intent(in) :: p(:, :), q(:, :)
    p = 0.5d0 * p + 0.25d0 * q
  end subroutine
end module

program array_statements
  use bench
  use kernels
  implicit none
  type(fields) :: s
  real(8), allocatable, target :: x(:, :)
  real(8), pointer :: p(:, :), q(:, :)
  integer :: n, i, sizes(4), shifts(3)
  sizes = [opaque(1), opaque(2), opaque(3), opaque(131)]
  do i = 1, size(sizes)
    n = sizes(i)
    allocate (s%u(n, n), s%v(n, n))
    call fill(s%u, n * n)
    call fill(s%v, n * n)
    !dir$ noinline
    call update(s, n)
    call digest('update', s%u, n * n)
    !dir$ noinline
    call read_ahead(s%u, n)
    call digest('read_ahead', s%u, n * n)
    !dir$ noinline
    call read_behind(s%u, n)
    call digest('read_behind', s%u, n * n)
    !dir$ noinline
    call mirror(s%u, n)
    call digest('mirror', s%u, n * n)
    deallocate (s%u, s%v)
  end do
  allocate (x(n, 2 * n))
  shifts = [n, 1, 0]
  do i = 1, size(shifts)
    call fill(x, size(x))
    q => x(:, :n)
    p => x(:, 1 + shifts(i):n + shifts(i))
    !dir$ noinline
    call through_pointers(p, q)
    call digest('through_pointers', x, size(x))
  end do
end program
