/* C = A * B for square matrices, as people write it in C. */
#include "spelling.h"

#include <assert.h>

KERNEL void variable_length(int n, double C[n][n], double A[n][n], double B[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      C[i][j] = 0;
      for (int k = 0; k < n; k++)
        C[i][j] += A[i][k] * B[k][j];
    }
}

#define FLAT(name, index)                                                                          \
  KERNEL void name(index n, double *C, const double *A, const double *B) {                         \
    for (index i = 0; i < n; i++)                                                                  \
      for (index j = 0; j < n; j++) {                                                              \
        double sum = 0;                                                                            \
        for (index k = 0; k < n; k++)                                                              \
          sum += A[i * n + k] * B[k * n + j];                                                      \
        C[i * n + j] = sum;                                                                        \
      }                                                                                            \
  }
FLAT(flat_int, int)
FLAT(flat_unsigned, unsigned)
FLAT(flat_size_t, size_t)

KERNEL void leading_dimensions(int n, double *C, int ldc, const double *A, int lda, const double *B, int ldb) {
  for (int i = 0; i < n; i++) {
    memset(C + i * ldc, 0, n * sizeof *C);
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++)
        C[i * ldc + j] += A[i * lda + k] * B[k * ldb + j];
  }
}

KERNEL void row_pointers(int n, double **C, double **A, double **B) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      C[i][j] = 0;
      for (int k = 0; k < n; k++)
        C[i][j] += A[i][k] * B[k][j];
    }
}

KERNEL void moving_pointers(int n, double *c, const double *A, const double *B) {
  for (const double *row = A; row < A + n * n; row += n)
    for (int j = 0; j < n; j++) {
      const double *b = B + j;
      double sum = 0;
      for (const double *a = row; a < row + n; a++, b += n)
        sum += *a * *b;
      *c++ = sum;
    }
}

KERNEL void downward(int n, double *C, const double *A, const double *B) {
  for (int i = n - 1; i >= 0; i--)
    for (int j = n; j-- > 0;) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += A[i * n + k] * B[k * n + j];
      C[i * n + j] = sum;
    }
}

typedef struct {
  int rows, columns;
  double *data;
} Matrix;

static double *at(const Matrix *m, int i, int j) {
  assert(i < m->rows && j < m->columns);
  return &m->data[i * m->columns + j];
}

KERNEL void struct_with_assert(Matrix *C, const Matrix *A, const Matrix *B) {
  for (int i = 0; i < C->rows; i++)
    for (int j = 0; j < C->columns; j++) {
      *at(C, i, j) = 0;
      for (int k = 0; k < A->columns; k++)
        *at(C, i, j) += *at(A, i, k) * *at(B, k, j);
    }
}

KERNEL void work_vector(int n, double *C, const double *A, const double *B, double *column) {
  for (int j = 0; j < n; j++) {
    for (int k = 0; k < n; k++)
      column[k] = B[k * n + j];
    for (int i = 0; i < n; i++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += A[i * n + k] * column[k];
      C[i * n + j] = sum;
    }
  }
}

static int n;
static double *C;
SUPPORT void reset(void) { spelling_fill(C, (size_t)n * n, 3); }
SUPPORT void digest(void) { bench_digest_f64("C", C, (size_t)n * n); }

int main(int argc, char **argv) {
  n = bench_size(argc, argv, 53, 900);
  size_t count = (size_t)n * n;
  double *A = bench_alloc(8 * count), *B = bench_alloc(8 * count), *column = bench_alloc(8 * n);
  C = bench_alloc(8 * count);
  spelling_fill(A, count, 1), spelling_fill(B, count, 2);
  double **a = spelling_rows(A, n, n), **b = spelling_rows(B, n, n), **c = spelling_rows(C, n, n);

  SPELLING(variable_length, variable_length(n, (void *)C, (void *)A, (void *)B))
  SPELLING(flat_int, flat_int(n, C, A, B))
  SPELLING(flat_unsigned, flat_unsigned(n, C, A, B))
  SPELLING(flat_size_t, flat_size_t(n, C, A, B))
  SPELLING(leading_dimensions, leading_dimensions(n, C, n, A, n, B, n))
  SPELLING(row_pointers, row_pointers(n, c, a, b))
  SPELLING(moving_pointers, moving_pointers(n, C, A, B))
  SPELLING(downward, downward(n, C, A, B))
  SPELLING(struct_with_assert, struct_with_assert(&(Matrix){n, n, C}, &(Matrix){n, n, A}, &(Matrix){n, n, B}))
  SPELLING(work_vector, work_vector(n, C, A, B, column))
  return 0;
}
