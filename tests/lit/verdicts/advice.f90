! Fortran gets its own names and advice, and the advice works.
! REQUIRES: flang
! DEFINE: %{fc} = %flang -cpp -O2 -g -ffp-contract=off -module-dir %t -c %s -o %t.o
! RUN: mkdir -p %t
! RUN: %{fc} -Rpass-missed=polly-rs 2>&1 | FileCheck %s --implicit-check-not=_Q --implicit-check-not=_Fortran \
! RUN:   --implicit-check-not=__attribute__ --implicit-check-not=restrict
! RUN: %{fc} -Rpass=polly-rs -DADVICE 2>&1 | FileCheck %s --check-prefix=AFTER --implicit-check-not=_Q

module fields
  real(8) :: b(500, 500)
end module

subroutine printing(n, c, a)
  use fields
  real(8) :: c(n, n), a(n, n)
  ! CHECK: [[@LINE+2]]:3: remark: not optimized: it does input or output {{.*}}; move it out of the loop
  ! AFTER: [[@LINE+1]]:3: remark: optimized: {{.*}}b packed
  do i = 1, n
    do j = 1, n; do k = 1, n; c(i, j) = c(i, j) + a(k, j) * b(i, k); end do; end do
#ifndef ADVICE
    print *, i
#endif
  end do
end

subroutine pointers(n, c, a, pick)
#ifdef ADVICE
  real(8) :: c(n, n), a(n, n)
#else
  real(8), target :: c(n, n), a(n, n)
#endif
  integer(8) :: pick(n)
  ! CHECK: [[@LINE+2]]:3: remark: not optimized: a subscript of a depends on data (values read from pick){{.*}}nor targets
  ! AFTER: [[@LINE+1]]:3: remark: optimized:
  do i = 1, n
    do j = 1, n; do k = 1, n; c(i, j) = c(i, j) + a(i, k) * a(k, pick(pick(j))); end do; end do
  end do
end

subroutine assigned(n, c, a)
  real(8) :: c(n, n), a(n, n)
  real(8), allocatable, save :: kept(:)
  ! CHECK: [[@LINE+2]]:3: remark: not optimized: it assigns or copies a whole array{{.*}}write that as do loops
  ! AFTER: [[@LINE+1]]:3: remark: optimized:
  do i = 1, n
    do j = 1, n; do k = 1, n; c(i, j) = c(i, j) + a(i, k) * a(k, j); end do; end do
#ifdef ADVICE
    do j = 1, n; c(i, j) = c(i, j) + a(i, n + 1 - j); end do
#else
    kept = c(i, :i)
#endif
  end do
end

subroutine allocated(n, c, a, kept)
  real(8) :: c(n, n), a(n, n)
  real(8), allocatable :: kept(:)
  ! CHECK: [[@LINE+2]]:3: remark: not optimized: it allocates or frees memory{{.*}}allocate before the nest
  ! AFTER: [[@LINE+1]]:3: remark: optimized:
  do i = 1, n
#ifndef ADVICE
    deallocate(kept); allocate(kept(i))
#endif
    do j = 1, n; do k = 1, n; c(i, j) = c(i, j) + a(i, k) * a(k, j); end do; end do
  end do
end

subroutine library(n, c, a)
  real(8) :: c(n, n), a(n, n)
  ! CHECK: [[@LINE+2]]:3: remark: not optimized: flang leaves the intrinsic norm2 to its library{{.*}}write it as do loops
  ! AFTER: [[@LINE+1]]:3: remark: optimized:
  do i = 1, n
#ifdef ADVICE
    s = 0; do k = 1, n; s = s + a(i, k)**2; end do; c(i, 1) = s
#else
    c(i, 1) = norm2(a(i, :))
#endif
  end do
end

subroutine elsewhere(n, c, a)
  real(8) :: c(n, n), a(n, n)
  ! CHECK: [[@LINE+2]]:3: remark: not optimized: the call to add may have effects{{.*}}define it in this file
  ! AFTER: [[@LINE+1]]:3: remark: optimized:
  do i = 1, n
    do j = 1, n; do k = 1, n; call add(c(i, j), a(i, k) * a(k, j)); end do; end do
  end do
end

#ifdef ADVICE
subroutine add(total, term)
  real(8) :: total, term
  total = total + term
end
#endif
