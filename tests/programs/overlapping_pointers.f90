! Trap: pointers select overlapping sections of one array, in loops and in array syntax.
! expect: new
! expect: original
include '../support/bench.inc'

module kernels
  implicit none
contains
  subroutine multiply(c, a, b)
    real(8), pointer, intent(in) :: c(:, :), a(:, :), b(:, :)
    integer :: i, j, k
    do i = 1, size(c, 1)
      do j = 1, size(c, 2)
        do k = 1, size(a, 2)
          c(i, j) = c(i, j) + 0.01d0 * a(i, k) * b(k, j)
        end do
      end do
    end do
    c = 0.5d0 * (c + transpose(a))
  end subroutine
end module

program overlapping_pointers
  use bench
  use kernels
  implicit none
  real(8), allocatable, target :: x(:, :), y(:, :)
  real(8), pointer :: a(:, :), b(:, :), c(:, :)
  integer :: n, i, shifts(5)
  n = opaque(33)
  allocate (x(n + 1, 2 * n), y(n, n))
  b => y
  c => x(:n, :n)
  shifts = [n, n - 1, 5, 1, 0]
  do i = 1, size(shifts)
    call fill(x, size(x))
    call fill(y, size(y))
    a => x(:n, 1 + shifts(i):n + shifts(i))
    !dir$ noinline
    call multiply(c, a, b)
    call digest('columns_shifted', x, size(x))
    a => x(n + 1:2:-1, n + shifts(i):1 + shifts(i):-1)
    !dir$ noinline
    call multiply(c, b, a)
    call digest('reversed', x, size(x))
  end do
end program
