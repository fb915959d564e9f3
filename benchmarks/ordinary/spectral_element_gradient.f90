! Derivatives along three axes inside each spectral element, then their norm in array syntax.
include '../../tests/support/bench.inc'

module elements
  implicit none
contains
  subroutine gradient_norm(d, u, ur, us, ut, norm)
    real(8), intent(in) :: d(:, :), u(:, :, :, :)
    real(8), intent(out) :: ur(:, :, :), us(:, :, :), ut(:, :, :), norm(:, :, :, :)
    integer :: e, i, j, k, l, n
    n = size(d, 1)
    do e = 1, size(u, 4)
      do concurrent (k = 1:n, j = 1:n, i = 1:n)
        ur(i, j, k) = 0
        us(i, j, k) = 0
        ut(i, j, k) = 0
        do l = 1, n
          ur(i, j, k) = ur(i, j, k) + d(i, l) * u(l, j, k, e)
          us(i, j, k) = us(i, j, k) + d(j, l) * u(i, l, k, e)
          ut(i, j, k) = ut(i, j, k) + d(k, l) * u(i, j, l, e)
        end do
      end do
      norm(:, :, :, e) = sqrt(ur**2 + us**2 + ut**2)
    end do
  end subroutine
end module

program spectral_element_gradient
  use bench
  use elements
  implicit none
  real(8), allocatable :: d(:, :), u(:, :, :, :), work(:, :, :, :), norm(:, :, :, :)
  integer :: n, count
  n = problem_size(9, 16)
  count = problem_size(5, 2500)
  allocate (d(n, n), u(n, n, n, count))
  allocate (work(n, n, n, 3), norm(n, n, n, count), source=0d0)
  call fill(d, size(d))
  call fill(u, size(u))
  call start_clock()
  !dir$ noinline
  call gradient_norm(d, u, work(:, :, :, 1), work(:, :, :, 2), work(:, :, :, 3), norm)
  call report()
  call digest('norm', norm, size(norm))
end program
