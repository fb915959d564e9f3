/* Arrays that live for one iteration, beside twins that outlive it. */
/* expect: new */
#include "bench.h"

enum { N = 70 };
#define ARRAYS int n, double (*c)[N], double (*a)[N], double (*b)[N]
#define FILL(count) for (int k = 0; k < count; k++) row[k] = a[i][k] + 1
#define USE(count)                                                                                 \
  for (int j = 0; j < n; j++)                                                                      \
    for (int k = 0; k < count; k++) c[i][j] += row[k] * b[k][j]

KERNEL void on_heap(ARRAYS) {
  for (int i = 0; i < n; i++) {
    double *row = malloc(8ul * n);
    if (!row) abort();
    FILL(n);
    USE(n);
    free(row);
  }
}

KERNEL void growing(ARRAYS) {
  for (int i = 0; i < n; i++) {
    double row[i + 1];
    FILL(i + 1);
    USE(i + 1);
  }
}

KERNEL void freed_late(ARRAYS) {
  double *last = 0;
  for (int i = 0; i < n; i++) {
    double *row = malloc(8ul * n);
    FILL(n);
    USE(n);
    if (last) c[i][0] += last[3];
    free(last);
    last = row;
  }
  free(last);
}

KERNEL double last_is_kept(ARRAYS) {
  double *row;
  int i = 0;
  do {
    row = __builtin_alloca(8ul * n);
    FILL(n);
    USE(n);
  } while (++i < n);
  return row[2];
}

KERNEL void shared_by_rows(ARRAYS) {
  for (int t = 0; t < 3; t++) {
    double *row = malloc(8ul * n);
    for (int k = 0; k < n; k++) row[k] = c[t][k] / 64;
    for (int i = 0; i < n; i++) USE(n);
    free(row);
  }
}

#define SHOW(call) (call, bench_digest_f64(#call, c[0], N * N))

int main(void) {
  double (*a)[N] = bench_alloc(8 * N * N), (*b)[N] = bench_alloc(8 * N * N), (*c)[N] = bench_alloc(8 * N * N);
  bench_fill_f64(a[0], N * N, 1);
  bench_fill_f64(b[0], N * N, 2);
  for (int n = 4; n <= N; n += 33) {
    SHOW(on_heap(n, c, a, b));
    SHOW(growing(n, c, a, b));
    SHOW(freed_late(n, c, a, b));
    SHOW(c[0][0] += last_is_kept(n, c, a, b));
    SHOW(shared_by_rows(n, c, a, b));
  }
  return 0;
}
