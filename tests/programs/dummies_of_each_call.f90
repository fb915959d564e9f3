! Trap: a routine's dummy arguments are apart in each call, but one call reads what the one before wrote.
! expect: new
! expect: original
module kernels
  implicit none
  real(8), pointer, contiguous :: from(:, :), to(:, :)
contains
  subroutine smooth_columns(n)
    integer :: n, i
    do i = 1, n
      call smooth(n, from(:, i), to(:, i))
    end do
  end subroutine

  subroutine smooth(m, x, y)
    integer :: m, j
    real(8) :: x(m), y(m), s
    s = 0
    do j = 1, m
      s = s / 2 + x(j)
      y(j) = s / 2
    end do
  end subroutine
end module

program main
  use kernels
  implicit none
  real(8), allocatable, target :: a(:, :)
  procedure(smooth_columns), pointer :: run
  integer :: shift
  nullify(run)
  if (command_argument_count() < 9) run => smooth_columns ! This keeps it out of line.
  allocate(a(200, 400))
  do shift = 1, 200, 199
    a = 1
    from => a(:, 1:200)
    to => a(:, 1 + shift:200 + shift)
    call run(200)
    print *, sum(a), a(1, 200)
  end do
end
