/* Dense linear algebra as plain loops or, with -DOPENBLAS, as calls to that library.
 * Usage: products ROUTINE N. Matrices are stored by rows. */
#include "bench.h"

#ifdef OPENBLAS
#include <cblas.h>

void dgetrf_(int *m, int *n, double *a, int *lda, int *pivots, int *info);
void dpotrf_(const char *uplo, int *n, double *a, int *lda, int *info, size_t uplo_length);

void dgemm(int n, double *C, double *A, double *B) {
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, A, n, B, n, 1, C, n);
}

void sgemm(int n, float *C, float *A, float *B) {
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, A, n, B, n, 1, C, n);
}

void dsyrk(int n, double *C, double *A) {
  cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, n, n, 1, A, n, 1, C, n);
}

void dtrmm(int n, double *B, double *A) {
  cblas_dtrmm(CblasRowMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasUnit, n, n, 1, A, n, B, n);
}

void dtrsm(int n, double *B, double *A) {
  cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, n, n, 1, A, n, B, n);
}

/* It searches for pivots, but the dominant diagonal leaves no rows to exchange. */
void dgetrf(int n, double *A) {
  int info, pivots[n];
  dgetrf_(&n, &n, A, &n, pivots, &info);
  if (info) abort();
}

void dpotrf(int n, double *A) {
  int info;
  dpotrf_("U", &n, A, &n, &info, 1);
  if (info) abort();
}
#else
#include <math.h>

KERNEL void dgemm(int n, double C[n][n], double A[n][n], double B[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        C[i][j] += A[i][k] * B[k][j];
}

KERNEL void sgemm(int n, float C[n][n], float A[n][n], float B[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        C[i][j] += A[i][k] * B[k][j];
}

KERNEL void dsyrk(int n, double C[n][n], double A[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = 0; k < n; k++)
        C[i][j] += A[i][k] * A[j][k];
}

KERNEL void dtrmm(int n, double B[n][n], double A[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = i + 1; k < n; k++)
        B[i][j] += A[i][k] * B[k][j];
}

KERNEL void dtrsm(int n, double B[n][n], double A[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      for (int k = 0; k < i; k++)
        B[i][j] -= A[i][k] * B[k][j];
      B[i][j] /= A[i][i];
    }
}

KERNEL void dgetrf(int n, double A[n][n]) {
  for (int k = 0; k < n; k++)
    for (int i = k + 1; i < n; i++) {
      A[i][k] /= A[k][k];
      for (int j = k + 1; j < n; j++)
        A[i][j] -= A[i][k] * A[k][j];
    }
}

KERNEL void dpotrf(int n, double A[n][n]) {
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      for (int k = 0; k < j; k++)
        A[i][j] -= A[i][k] * A[j][k];
      A[i][j] /= A[j][j];
    }
    for (int k = 0; k < i; k++)
      A[i][i] -= A[i][k] * A[i][k];
    A[i][i] = sqrt(A[i][i]);
  }
}
#endif

/* Returns the operations as a multiple of n^3. */
SUPPORT double run(const char *routine, int n, void *A, void *B, void *C) {
  if (!strcmp(routine, "dgemm")) return dgemm(n, C, A, B), 2;
  if (!strcmp(routine, "sgemm")) return sgemm(n, C, A, B), 2;
  if (!strcmp(routine, "dsyrk")) return dsyrk(n, C, A), 1;
  if (!strcmp(routine, "dtrmm")) return dtrmm(n, C, A), 1;
  if (!strcmp(routine, "dtrsm")) return dtrsm(n, C, A), 1;
  if (!strcmp(routine, "dgetrf")) return dgetrf(n, C), 2.0 / 3;
  if (!strcmp(routine, "dpotrf")) return dpotrf(n, C), 1.0 / 3;
  exit(2);
}

SUPPORT void fill(int single, int n, void *matrix) {
  (single ? bench_fill_f32 : bench_fill_f64)(matrix, (size_t)n * n, 1);
  for (size_t i = 0; !single && i < (size_t)n; i++)
    ((double *)matrix)[i * n + i] += n;
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  int n = atoi(argv[2]), single = argv[1][0] == 's';
  size_t count = (size_t)n * n;
  void *A = bench_alloc(8 * count), *B = bench_alloc(8 * count), *C = bench_alloc(8 * count);
  /* A first call lets a library set up its buffers and threads outside the timing. */
  int sizes[] = {n < 512 ? n : 512, n};
  double seconds = 0, flops = 0;
  for (int pass = 0; pass < 2; pass++) {
    int size = sizes[pass];
    fill(single, size, A), fill(single, size, B), fill(single, size, C);
    double start = bench_now();
    flops = run(argv[1], size, A, B, C) * size * size * size;
    seconds = bench_now() - start;
  }
  fprintf(stderr, "seconds=%.9f flops=%.0f\n", seconds, flops);
  (single ? bench_digest_f32 : bench_digest_f64)("C", C, count);
  return 0;
}
