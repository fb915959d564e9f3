! Pressure and optical depth integrated down each column of an atmosphere, with module arrays.
include '../../tests/support/bench.inc'

module atmosphere
  implicit none
  integer :: nx, ny, nz
  real(8), allocatable :: density(:, :, :), pressure(:, :, :), flux(:, :, :), thickness(:)
contains
  subroutine integrate(top)
    real(8), intent(in) :: top
    real(8) :: depth
    integer :: i, j, k
    do i = 1, nx
      do j = 1, ny
        pressure(i, j, 0) = top
        depth = 0
        do k = 1, nz
          pressure(i, j, k) = pressure(i, j, k - 1) + 9.81d0 * density(i, j, k) * thickness(k)
          depth = depth + 1d-3 * density(i, j, k) * pressure(i, j, k)
          flux(i, j, k) = flux(i, j, k) + 1 / (1 + depth)
        end do
      end do
    end do
  end subroutine
end module

program hydrostatic_columns
  use bench
  use atmosphere
  implicit none
  integer :: step
  nx = problem_size(23, 180)
  ny = problem_size(17, 120)
  nz = problem_size(13, 60)
  allocate (density(nx, ny, nz), thickness(nz))
  allocate (pressure(nx, ny, 0:nz), flux(nx, ny, nz), source=0d0)
  call fill(density, size(density))
  call fill(thickness, nz)
  call start_clock()
  do step = 1, problem_size(2, 40)
    !dir$ noinline
    call integrate(real(step, 8))
  end do
  call report()
  call digest('pressure', pressure, size(pressure))
  call digest('flux', flux, size(flux))
end program
