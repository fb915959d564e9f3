! Calls a generated kernel at several sizes, and prints a hash of all its memory.
module driver
  implicit none
  private
  public :: chosen, with_explicit, with_assumed, with_allocated, with_pointed
  integer, parameter :: sizes(7) = [0, 1, 3, 6, 19, 40, 131]
  real(8), allocatable, target :: a(:, :), b(:, :), c(:, :)
  real(8) :: s
contains
  ! The kernel that the argument names, or the first.
  integer function chosen()
    character(8) :: argument
    call get_command_argument(1, argument)
    read (argument, '(i8)') chosen
  end function

  subroutine start(rows, columns)
    integer, intent(in) :: rows, columns
    integer :: i
    a = reshape([(mod(i * 0.6180339887d0, 1d0), i = 1, rows * columns)], [rows, columns])
    b = mod(7 * a, 1d0)
    c = mod(13 * a, 1d0)
    s = 0
  end subroutine

  subroutine finish()
    print '(4z17)', hash([a]), hash([b]), hash([c]), hash([s])
  end subroutine

  ! LLVM leaves the sign and payload of a NaN open.
  integer(8) function hash(cells)
    real(8), intent(in) :: cells(:)
    integer :: i
    hash = 1
    do i = 1, size(cells)
      hash = ishftc(hash, 7)
      if (cells(i) == cells(i)) hash = ieor(hash, transfer(cells(i), hash))
    end do
  end function

  subroutine with_explicit(kernel)
    interface
      subroutine kernel(n, a, b, c, s)
        real(8) :: a(n, n), b(n, n), c(n, n), s
      end subroutine
    end interface
    integer :: k
    do k = 1, size(sizes)
      call start(sizes(k), sizes(k))
      call kernel(sizes(k), a, b, c, s)
      call finish()
    end do
  end subroutine

  subroutine with_assumed(kernel)
    interface
      subroutine kernel(n, a, b, c, s)
        real(8) :: a(:, :), b(:, :), c(:, :), s
      end subroutine
    end interface
    integer :: k, n
    do k = 1, size(sizes)
      n = sizes(k)
      call start(2 * n, n)
      call kernel(n, a(:n, :), b(n + 1:, :), c(:n, :), s)
      call kernel(n, a(n + 1:, n:1:-1), a(:n, :), c(:n, :), s)
      call kernel(n, a(::2, :), b(:n, :), c(n:1:-1, :), s)
      call finish()
    end do
  end subroutine

  subroutine with_allocated(kernel)
    interface
      subroutine kernel(n, a, b, c, s)
        real(8), allocatable :: a(:, :), b(:, :), c(:, :)
        real(8) :: s
      end subroutine
    end interface
    integer :: k
    do k = 1, size(sizes)
      call start(sizes(k), sizes(k))
      call kernel(sizes(k), a, b, c, s)
      call finish()
    end do
  end subroutine

  ! Pointers may overlap.
  subroutine with_pointed(kernel)
    interface
      subroutine kernel(n, a, b, c, s)
        real(8), pointer :: a(:, :), b(:, :), c(:, :)
        real(8) :: s
      end subroutine
    end interface
    real(8), pointer :: p(:, :), q(:, :), r(:, :)
    integer :: k, n
    do k = 1, size(sizes)
      n = sizes(k)
      call start(n + 1, n + 1)
      p => a(:n, :n)
      q => b(2:, 2:)
      r => c(:n, :n)
      call kernel(n, p, q, r, s)
      q => a(2:, :n)
      r => a(:n, 2:)
      call kernel(n, p, q, r, s)
      call finish()
    end do
  end subroutine
end module
