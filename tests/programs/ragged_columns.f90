! Trap: the columns are allocatable components with bounds of their own, and one may be empty.
! expect: new
include '../support/bench.inc'

module kernels
  implicit none
  type :: column
    real(8), allocatable :: values(:)
  end type
contains
  subroutine mix(columns, weights)
    type(column), intent(inout) :: columns(:)
    real(8), intent(in) :: weights(:, :)
    integer :: i, j, k
    do j = 1, size(columns)
      do i = 1, ubound(columns(j)%values, 1)
        do k = 1, size(weights, 2)
          columns(j)%values(i) = columns(j)%values(i) + weights(i, k) * weights(k, j)
        end do
      end do
    end do
  end subroutine
end module

program ragged_columns
  use bench
  use kernels
  implicit none
  integer, parameter :: n = 31, firsts(4) = [1, 1, -3, 1], lasts(4) = [n, n - 1, n, 0]
  type(column) :: columns(n)
  real(8) :: weights(n, n)
  integer :: j, variant
  call fill(weights, size(weights))
  do variant = 1, size(firsts)
    do j = 1, n
      allocate (columns(j)%values(merge(firsts(variant), 1, j == 17):merge(lasts(variant), n, j == 17)))
      call fill(columns(j)%values, size(columns(j)%values))
    end do
    !dir$ noinline
    call mix(columns, weights)
    do j = 1, n
      call digest('column', columns(j)%values, size(columns(j)%values))
      deallocate (columns(j)%values)
    end do
  end do
end program
