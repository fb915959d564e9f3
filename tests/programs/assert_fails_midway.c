/* Trap: an assert fails in the middle of a product, and the signal handler sees exactly the
 * elements written until then.
 * expect: new
 * expect: original */
#include "bench.h"

#include <assert.h>
#include <setjmp.h>
#include <signal.h>

enum { N = 45 };
typedef struct {
  int rows, columns;
  double *data;
} Matrix;

static double *at(const Matrix *m, int i, int j) {
  assert(i < m->rows && j < m->columns);
  return &m->data[i * m->columns + j];
}

KERNEL void product(int n, Matrix *C, const Matrix *A, const Matrix *B) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        *at(C, i, j) += *at(A, i, k) * *at(B, k, j);
}

static sigjmp_buf escape;
static void on_abort(int signal) { siglongjmp(escape, signal); }

SUPPORT void run(const char *name, int c_rows, int a_columns, int b_columns) {
  static double a[N * N], b[N * N], c[N * N];
  bench_fill_f64(a, N * N, 1), bench_fill_f64(b, N * N, 1), bench_fill_f64(c, N * N, 1);
  signal(SIGABRT, on_abort);
  if (sigsetjmp(escape, 1))
    puts("aborted");
  else
    product(N, &(Matrix){c_rows, N, c}, &(Matrix){N, a_columns, a}, &(Matrix){N, b_columns, b});
  bench_digest_f64(name, c, N * N);
}

int main(void) {
  run("completes", N, N, N);
  run("first", 0, N, N);
  run("last_row", N - 1, N, N);
  run("inside_a_sum", N, N - 1, N);
  run("inside_a_row", N, N, 17);
  return 0;
}
