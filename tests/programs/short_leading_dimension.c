/* Trap: a leading dimension is less than the row's length, zero or negative, so rows overlap.
 * expect: new
 * expect: original */
#include "bench.h"

enum { N = 41, ROOM = 4 * N * N };

KERNEL void product(int n, double *C, int ldc, const double *A, int lda, const double *B, int ldb) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        C[i * ldc + j] += A[i * lda + k] * B[k * ldb + j];
}

KERNEL void column_recurrence(int n, double *C, int ldc) {
  for (int j = 0; j < n; j++)
    for (int i = 1; i < n; i++)
      C[i * ldc + j] = 0.5 * C[i * ldc + j] + 0.25 * C[(i - 1) * ldc + j];
}

SUPPORT void run(const char *name, int ldc, int lda, int ldb) {
  static double A[ROOM], B[ROOM], C[ROOM];
  bench_fill_f64(A, ROOM, 1), bench_fill_f64(B, ROOM, 1), bench_fill_f64(C, ROOM, 1);
  product(N, C + ROOM / 2, ldc, A + ROOM / 2, lda, B + ROOM / 2, ldb);
  column_recurrence(N, C + ROOM / 2, ldc);
  bench_digest_f64(name, C, ROOM);
}

int main(void) {
  run("exact", N, N, N);
  run("padded", N + 3, N + 1, N + 7);
  run("one_short", N - 1, N, N);
  run("operands_short", N, 1, N - 1);
  run("zero", 0, N, 0);
  run("negative", -N, -N, -N);
  run("negative_and_short", -5, N, N);
  return 0;
}
