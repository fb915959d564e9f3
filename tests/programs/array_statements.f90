! Array statements that flang computes into a temporary, beside twins that need theirs.
! expect: new
! expect: original
include '../support/bench.inc'

module kernels
  implicit none
  type :: fields
    real(8), allocatable :: u(:, :), v(:, :)
    real(4), allocatable :: x(:), y(:)
  end type
contains
  subroutine whole(s)
    class(fields), intent(inout) :: s
    s%u = s%u + 0.1d0 * s%v
    s%x = s%x - 0.5 * s%y
    s%y(:) = s%y(:) + 0.5 * s%x(:)
    s%y(2:) = s%y(2:) + s%y(:size(s%y) - 1)
  end subroutine

  subroutine reallocate(s)
    class(fields), intent(inout) :: s
    s%u = 2 * s%v
    s%x = s%y(2:) + 1
    s%x = s%x(size(s%x):1:-1) + s%x
  end subroutine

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
  integer :: n, i, shape, sizes(4), shifts(3)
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
    s%x = real(reshape(s%u, [n * n]), 4)
    s%y = real(reshape(s%v, [n * n]), 4)
    !dir$ noinline
    call whole(s)
    call digest('whole', s%u, n * n)
    call digest('whole_in_one_dimension', real(s%x + s%y, 8), n * n)
    do shape = 1, 3
      deallocate (s%u)
      if (shape > 1) allocate (s%u(0:n - shape + 2, -1:n - 2))
      !dir$ noinline
      call reallocate(s)
      print *, lbound(s%u), ubound(s%u), size(s%x)
      call digest('reallocate', s%u, n * n)
      call digest('reallocate_in_one_dimension', real(s%x, 8), size(s%x))
    end do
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
