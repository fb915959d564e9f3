! do concurrent, array syntax with a temporary, and complex arithmetic.
! expect: new
module kernels
  implicit none
contains
  subroutine concurrent_product(n, c, a, b)
    integer, intent(in) :: n
    complex(8), intent(inout) :: c(n, n)
    complex(8), intent(in) :: a(n, n), b(n, n)
    integer :: i, j, k
    do concurrent (i = 1:n, j = 1:n)
      do k = 1, n
        c(i, j) = c(i, j) + a(i, k) * conjg(b(k, j))
      end do
    end do
  end subroutine
  subroutine shift_in_place(n, u)
    integer, intent(in) :: n
    real(8), intent(inout) :: u(n, n)
    u(2:n-1, :) = 0.5d0 * (u(1:n-2, :) + u(3:n, :))
  end subroutine
end module

program main
  use kernels
  implicit none
  integer, volatile :: hidden = 37
  integer :: n, i
  complex(8), allocatable :: a(:, :), b(:, :), c(:, :)
  real(8), allocatable :: u(:, :)
  n = hidden
  a = reshape([(cmplx(1d0 / i, mod(i, 7), 8), i = 1, n * n)], [n, n])
  b = transpose(a)
  c = a
  !dir$ noinline
  call concurrent_product(n, c, a, b)
  u = real(c) - aimag(c)
  !dir$ noinline
  call shift_in_place(n, u)
  print '(4z17)', u
end program
