! Trap: extents are zero or negative, which in Fortran makes empty arrays and loops.
! expect: new
include '../support/bench.inc'

module kernels
  implicit none
contains
  subroutine scaled_product(m, n, p, c, a, b, last)
    integer, intent(in) :: m, n, p
    real(8), intent(inout) :: c(m, n)
    real(8), intent(in) :: a(m, -1:p - 2), b(0:p - 1, n)
    integer, intent(out) :: last(3)
    integer :: i, j, k
    j = -7
    k = -7
    do i = 1, m
      do j = 1, n
        c(i, j) = 0.5d0 * c(i, j)
        do k = 1, p
          c(i, j) = c(i, j) + a(i, k - 2) * b(k - 1, j)
        end do
      end do
    end do
    last = [i, j, k]
  end subroutine
end module

program empty_and_negative_extents
  use bench
  use kernels
  implicit none
  integer, parameter :: extents(5) = [35, 1, 0, -1, -40]
  real(8) :: a(35 * 35), b(35 * 35), c(35 * 35)
  integer :: m, n, p, last(3)
  call fill(a, size(a))
  call fill(b, size(b))
  do m = 1, size(extents)
    do n = 1, size(extents)
      do p = 1, size(extents)
        call fill(c, size(c))
        !dir$ noinline
        call scaled_product(extents(m), extents(n), extents(p), c, a, b, last)
        print *, last
        call digest('c', c, size(c))
      end do
    end do
  end do
end program
