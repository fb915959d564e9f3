! Trap: assumed-shape arguments are strided, reversed, or components of a derived type.
! expect: new
include '../support/bench.inc'

module kernels
  implicit none
contains
  subroutine multiply(c, a, b)
    real(8), intent(inout) :: c(:, :)
    real(8), intent(in) :: a(:, :), b(:, :)
    integer :: i, j, k
    do i = 1, size(c, 1)
      do j = 1, size(c, 2)
        do k = 1, size(a, 2)
          c(i, j) = c(i, j) + a(i, k) * b(k, j)
        end do
      end do
    end do
  end subroutine
end module

program strided_sections
  use bench
  use kernels
  implicit none
  type :: tagged
    real(8) :: value
    integer :: tag
  end type
  real(8), allocatable :: a(:, :), b(:, :), c(:, :)
  type(tagged), allocatable :: records(:, :)
  integer :: n
  n = opaque(37)
  allocate (a(2 * n, 2 * n), b(2 * n, 2 * n), c(2 * n, 2 * n), records(n, n))
  call fill(a, size(a))
  call fill(b, size(b))
  call fill(c, size(c))
  !dir$ noinline
  call multiply(c, a, b)
  call digest('whole', c, size(c))
  !dir$ noinline
  call multiply(c(2:n, 3:n), a(2:n, :n), b(:n, 3:n))
  call digest('blocks', c, size(c))
  !dir$ noinline
  call multiply(c(::2, ::2), a(2::2, :n), b(:n, 2::2))
  call digest('strided', c, size(c))
  !dir$ noinline
  call multiply(c(n:1:-1, :n), a(:n, n:1:-1), b(2 * n:1:-2, n:1:-1))
  call digest('reversed', c, size(c))
  ! These sections share no element, but their address ranges overlap.
  !dir$ noinline
  call multiply(c(1::2, :n), c(2::2, :n), b(:n, :n))
  call digest('interleaved', c, size(c))
  records%value = a(:n, :n)
  !dir$ noinline
  call multiply(records%value, a(:n, :n), b(:n, :n))
  c(:n, :n) = records%value
  call digest('components', c, size(c))
end program
