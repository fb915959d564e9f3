! Support for Fortran programs in the format of tests/corpus/bench.h.
module bench
  use iso_fortran_env, only: int64, error_unit
  implicit none
  integer(int64), private :: state = 1
  real(8), private :: started = 0
contains
  ! A size that the compiler cannot see through.
  integer function problem_size(small, large)
    integer, intent(in) :: small, large
    character(8) :: argument
    call get_command_argument(1, argument)
    problem_size = opaque(merge(small, large, argument == 'small'))
  end function

  integer function opaque(value)
    integer, intent(in) :: value
    integer, volatile :: copy
    copy = value
    opaque = copy
  end function

  real(8) function now()
    integer(int64) :: ticks, rate
    call system_clock(ticks, rate)
    now = real(ticks, 8) / real(rate, 8)
  end function

  subroutine start_clock()
    started = now()
  end subroutine

  subroutine report()
    write (error_unit, '(a,f0.6)') 'seconds=', now() - started
  end subroutine

  ! Stores values in [0, 1).
  subroutine fill(a, n)
    integer, intent(in) :: n
    real(8), intent(out) :: a(n)
    integer :: i
    do i = 1, n
      state = mod(state * 48271_int64, 2147483647_int64)
      a(i) = real(state, 8) / 2147483647d0
    end do
  end subroutine

  subroutine digest(name, a, n)
    character(*), intent(in) :: name
    integer, intent(in) :: n
    real(8), intent(in) :: a(n)
    integer(int64) :: hash
    ! The intrinsic sum may add in any order.
    real(8) :: total
    integer :: i
    hash = 1
    total = 0
    do i = 1, n
      hash = ieor(hash, transfer(a(i), hash))
      hash = ieor(ishftc(hash, 23), iand(hash, 4294967295_int64) * 1103515245_int64)
      total = total + a(i)
    end do
    write (*, '(2a,z16.16,a,g0)') name, ' hash=', hash, ' sum=', total
  end subroutine
end module
