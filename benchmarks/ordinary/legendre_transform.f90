! The Legendre step of a spectral weather model, from Gaussian latitudes to triangular truncation.
include '../../tests/support/bench.inc'

module spectral
  implicit none
contains
  subroutine analyse(truncation, latitudes, levels, polynomials, weights, fourier, coefficients)
    integer, intent(in) :: truncation, latitudes, levels
    real(8), intent(in) :: polynomials(0:truncation, latitudes, 0:truncation), weights(latitudes)
    real(8), intent(in) :: fourier(levels, latitudes, 0:truncation)
    real(8), intent(inout) :: coefficients(levels, 0:truncation, 0:truncation)
    real(8) :: total
    integer :: m, n, j, level
    do m = 0, truncation
      do level = 1, levels
        do n = m, truncation
          total = 0
          do j = 1, latitudes
            total = total + weights(j) * polynomials(n, j, m) * fourier(level, j, m)
          end do
          coefficients(level, n, m) = total
        end do
      end do
    end do
  end subroutine
end module

program legendre_transform
  use bench
  use spectral
  implicit none
  real(8), allocatable :: polynomials(:, :, :), weights(:), fourier(:, :, :), coefficients(:, :, :)
  integer :: t, latitudes, levels
  t = problem_size(14, 170)
  latitudes = problem_size(22, 256)
  levels = problem_size(11, 90)
  allocate (polynomials(0:t, latitudes, 0:t), weights(latitudes), fourier(levels, latitudes, 0:t))
  allocate (coefficients(levels, 0:t, 0:t), source=0d0)
  call fill(polynomials, size(polynomials))
  call fill(weights, size(weights))
  call fill(fourier, size(fourier))
  call start_clock()
  !dir$ noinline
  call analyse(t, latitudes, levels, polynomials, weights, fourier, coefficients)
  call report()
  call digest('coefficients', coefficients, size(coefficients))
end program
