// -polly-max-nests changes only the first nests of a file, which is what bisection needs.

// DEFINE: %{compile} = %clang -O3 -c -Rpass=polly-rs -Rpass-missed=polly-rs %s -o %t.o
// RUN: %{compile} -mllvm -polly-max-nests=1 2>&1 | FileCheck %s --check-prefixes=FIRST,ONE
// RUN: %{compile} -mllvm -polly-max-nests=2 2>&1 | FileCheck %s --check-prefixes=FIRST,TWO
// RUN: %{compile} -mllvm -polly-max-nests=0
// RUN: %plain-clang -O3 -c %s -o %t.plain.o
// RUN: cmp %t.plain.o %t.o

#define FOR(i) for (long i = 0; i < n; i++)

void first(long n, double *C, const double *A, const double *B) {
  // FIRST: max_nests.c:[[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) FOR(k) C[i * n + j] += A[i * n + k] * B[k * n + j];
}

void second(long n, float *C, const float *A, const float *B) {
  // ONE: max_nests.c:[[@LINE+2]]:3: remark: left alone: -polly-max-nests
  // TWO: max_nests.c:[[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) FOR(k) C[i * n + j] += A[i * n + k] * B[k * n + j];
}
