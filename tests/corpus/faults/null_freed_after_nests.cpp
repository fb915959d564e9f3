// The new loops do without the temporary, and hand null to a release that LLVM has marked `nonnull`.
// expect: new
#include "bench.h"
#include <initializer_list>

#define USE_TEMPORARY                                                                                        \
  for (int i = 0; i < n; i++)                                                                                \
    for (int j = 0; j < n; j++) t[i * n + j] = a[i * n + j] * 2 + b[i * n + j];                              \
  for (int i = 0; i < n; i++)                                                                                \
    for (int j = 0; j < n; j++) b[i * n + j] = t[i * n + j] + a[j * n + i];

#define FIRST_NEST                                                                                           \
  for (int i = 0; i < n; i++)                                                                                \
    for (int j = 0; j < n; j++) b[i * n + j] += a[i * n + j];

KERNEL void plain(int n, const double *a, double *b) {
  FIRST_NEST
  double *t = (double *)malloc(sizeof(double) * n * n);
  USE_TEMPORARY
  free(t);
}

KERNEL void returns_early(int n, const double *a, double *b) {
  if (n < 1) return;
  FIRST_NEST
  double *t = (double *)malloc(sizeof(double) * n * n);
  USE_TEMPORARY
  free(t);
}

KERNEL void with_new(int n, const double *a, double *b) {
  FIRST_NEST
  double *t = new double[(size_t)n * n];
  USE_TEMPORARY
  delete[] t;
}

KERNEL void checked(int n, const double *a, double *b) {
  FIRST_NEST
  double *t = (double *)malloc(sizeof(double) * n * n);
  if (!t) abort();
  USE_TEMPORARY
  free(t);
}

int main() {
  enum { N = 400 };
  static double a[N * N], b[N * N];
  for (auto kernel : {plain, returns_early, with_new, checked}) {
    for (volatile int n = 1; n <= N; n += 133) {
      double sum = 0;
      for (int i = 0; i < N * N; i++) a[i] = i % 13, b[i] = i % 7;
      kernel(n, a, b);
      for (int i = 0; i < N * N; i++) sum += b[i] * (i % 5);
      printf("%a\n", sum);
    }
  }
}
