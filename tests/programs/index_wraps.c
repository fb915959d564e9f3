/* Trap: unsigned subscripts wrap around, and so stay inside the array.
 * expect: new
 * expect: original */
#include "bench.h"

enum { N = 40 };

KERNEL void product(unsigned n, unsigned first, unsigned stride, double *C, const double *A, const double *B) {
  for (unsigned i = 0; i < n; i++)
    for (unsigned j = 0; j < n; j++)
      for (unsigned k = 0; k < n; k++)
        C[first + i * stride + j] += A[i * n + k] * B[k * n + j];
}

KERNEL void from_row(unsigned n, unsigned row, double *C, const double *A, const double *B) {
  for (unsigned i = 0; i < n; i++)
    for (unsigned j = 0; j < n; j++)
      for (unsigned k = 0; k < n; k++)
        C[(row + i) * n + j] += A[i * n + k] * B[k * n + j];
}

KERNEL void byte_subscript(int n, int shift, double *C, const double *A) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      C[i * 256 + (uint8_t)(j + shift)] += A[i * n + j];
}

SUPPORT void run(const char *name, unsigned first, unsigned stride, int shift) {
  static double A[N * N], B[N * N], C[N * 256];
  bench_fill_f64(A, N * N, 1), bench_fill_f64(B, N * N, 1), bench_fill_f64(C, N * 256, 1);
  product(N, first, stride, C, A, B);
  from_row(N, first % 8, C, A, B);
  // N times this row is a multiple of 2^32. Taking the numbers as signed does not hide that wrap.
  from_row(N, (1u << 30) + first % 8, C, A, B);
  byte_subscript(N, shift, C, A);
  bench_digest_f64(name, C, N * 256);
}

int main(void) {
  run("no_wrap", 3, N, 0);
  run("rows_descend", N * (N - 1), -(unsigned)N, 256 - N);
  run("rows_descend_and_overlap", N, -1u, 257 - N);
  run("wraps_at_once", N * N, -7u, -1);
  return 0;
}
