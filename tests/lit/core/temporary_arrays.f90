! flang computes each of these into a temporary array, and copies that.
! REQUIRES: flang
! RUN: %flang -O2 -c -Rpass=polly-rs %s -o %t.o 2>&1 | FileCheck %s --implicit-check-not='assigned directly'

subroutine through_pointers(p, q)
  real(8), pointer :: p(:, :), q(:, :)
  ! CHECK: [[@LINE+1]]:3: {{.*}} assigned directly, without a temporary array{{.*}}do not overlap
  p = p + 2 * q
end subroutine

subroutine read_ahead(u, n)
  real(8) :: u(n, n)
  ! CHECK: [[@LINE+1]]:3: {{.*}} assigned directly, without a temporary array
  u(1:n - 1, 1:n - 1) = u(2:n, 1:n - 1) + u(1:n - 1, 2:n)
end subroutine

subroutine read_behind(u, n)
  real(8) :: u(n, n)
  u(2:n, 2:n) = u(1:n - 1, 2:n) + u(2:n, 1:n - 1)
end subroutine

subroutine components(s)
  type :: fields
    sequence
    real(8), allocatable :: u(:, :), v(:, :), x(:), y(:)
  end type
  type(fields) :: s
  ! CHECK: [[@LINE+1]]:3: {{.*}} assigned directly, without a temporary array
  s%u = s%u + 2 * s%v
  ! CHECK: [[@LINE+1]]:3: {{.*}} assigned directly, without a temporary array
  s%x(:) = s%x(:) + 2 * s%y(:)
end subroutine
