// Near twins of a product that must stay as they are. Each gets its verdict, and the object file is
// the one that the compiler makes without the plugin, whether or not remarks are asked for.

// DEFINE: %{flags} = --target=x86_64-linux-gnu -march=haswell -O3 -g -c %s
// RUN: %plain-clang %{flags} -o %t.plain.o
// RUN: %clang %{flags} -o %t.quiet.o
// RUN: cmp %t.plain.o %t.quiet.o
// RUN: %clang %{flags} -Rpass=polly-rs -Rpass-missed=polly-rs -fno-caret-diagnostics -o %t.o 2>&1 \
// RUN:   | FileCheck %s %if llvm22 %{ --check-prefixes=CHECK,PRAGMA %} \
// RUN:       --implicit-check-not=remark: --implicit-check-not=warning:
// RUN: cmp %t.plain.o %t.o
// RUN: %clang %{flags} -mllvm -polly-position=early -o %t.early.o
// RUN: cmp %t.plain.o %t.early.o

#define FOR(i) for (long i = 0; i < n; i++)
#define TERM A[i * n + k] * B[k * n + j]

// Each iteration needs the one before it, so there is no other order.
void dependence(long n, double *restrict C, const double *A, const double *B) {
  // CHECK: refused.c:[[@LINE+1]]:3: remark: left alone:
  FOR(i) FOR(j) FOR(k) C[0] = C[0] * 0.5 + A[i * n + k] * B[j * n + k];
}

double opaque(double);
void call(long n, double *C, const double *A, const double *B) {
  // CHECK: refused.c:[[@LINE+1]]:3: remark: not optimized: the call to opaque may have effects{{.*}}(see {{.*}}refused.c:[[@LINE+2]]:
  FOR(i) FOR(j) FOR(k)
    C[i * n + j] += opaque(TERM);
}

void is_volatile(long n, volatile double *C, const double *A, const double *B) {
  // CHECK: refused.c:[[@LINE+1]]:3: remark: not optimized: a volatile or atomic access
  FOR(i) FOR(j) FOR(k) C[i * n + j] += TERM;
}

void is_atomic(long n, long *C, const long *A, const long *B) {
  // CHECK: refused.c:[[@LINE+1]]:3: remark: not optimized: a volatile or atomic access
  FOR(i) FOR(j) FOR(k) __atomic_fetch_add(&C[i * n + j], TERM, __ATOMIC_RELAXED);
}

// Older versions have unrolled the loop and dropped the pragma by now.
#if __clang_major__ >= 22
void pragma(long n, double *C, const double *A, const double *B) {
  // PRAGMA: refused.c:[[@LINE+1]]:3: remark: not optimized: a loop pragma
  FOR(i) FOR(j) {
#pragma clang loop unroll_count(2)
    FOR(k) C[i * n + j] += TERM;
  }
}
#endif

void early_exit(long n, double *C, const double *A, const double *B) {
  // CHECK: refused.c:[[@LINE+1]]:3: remark: not optimized: the loop can be left early
  FOR(i) FOR(j) FOR(k) {
    if (C[i * n + j] > 1e9)
      return;
    C[i * n + j] += TERM;
  }
}

// The pass does not look into this function, so it gets no remark.
__attribute__((optnone, noinline)) void optnone(long n, double *C, const double *A, const double *B) {
  FOR(i) FOR(j) FOR(k) C[i * n + j] += TERM;
}

__attribute__((minsize)) void minsize(long n, double *C, const double *A, const double *B) {
  // CHECK: refused.c:[[@LINE+1]]:3: remark: not optimized: {{.*}}size
  FOR(i) FOR(j) FOR(k) C[i * n + j] += TERM;
}

void strictfp(long n, double *C, const double *A, const double *B) {
#pragma STDC FENV_ACCESS ON
  // CHECK: refused.c:[[@LINE+1]]:3: remark: not optimized: {{.*}}floating-point
  FOR(i) FOR(j) FOR(k) C[i * n + j] += TERM;
}
