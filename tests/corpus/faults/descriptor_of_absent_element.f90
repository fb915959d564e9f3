! No cell passes the mask, so the program never reads the element, which does not exist. Neither may the guard.
module kernels
  implicit none
  type field
    real(8), allocatable :: cells(:, :)
  end type
contains
  subroutine add_where(n, fields, mask, b)
    integer :: n, i, j
    type(field) :: fields(*)
    logical :: mask(n, n)
    real(8) :: b(n, n)
    do j = 1, n
      do i = 1, n
        if (mask(i, j)) b(i, j) = b(i, j) + fields(50000000)%cells(i, j)
      end do
    end do
  end subroutine
end module

program descriptor_of_absent_element
  use kernels
  implicit none
  integer, volatile :: n = 200
  type(field) :: fields(1)
  logical, allocatable :: mask(:, :)
  real(8), allocatable :: b(:, :)
  allocate (mask(n, n), source=.false.)
  allocate (b(n, n), source=1d0)
  !dir$ noinline
  call add_where(n, fields, mask, b)
  print *, sum(b)
end program
