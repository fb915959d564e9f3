/* Sums under a test. A lane that fails it must not change the sign of a zero, bring in a NaN, or read or divide. */
/* expect: new, expect: gain */
/* expect remark: takes the lanes in turn */
#include "bench.h"
#include <math.h>

KERNEL void forces(int n, const double *x, const double *y, double reach, double start, double *out) {
  double along = start, across = start, back = start;
  for (int j = 0; j < n; j++)
    if (x[j] * x[j] < reach) {
      double strength = 1 / (x[j] * x[j] + y[j] * y[j]);
      along += strength * x[j], across += strength / y[j], back -= strength * y[j] / (x[j] + 3);
    }
  out[0] = along, out[1] = across, out[2] = back;
}

KERNEL double listed(int n, const int *pick, const int *count, const double *x) {
  double sum = 0;
  for (int j = 0; j < n; j++)
    if (count[j] != 0) sum += (1000 / count[j]) / (2 + x[pick[j]]) / (3 + x[j]);
  return sum;
}

int main(void) {
  enum { N = 1003 };
  static double x[N], y[N], out[3];
  static int pick[N], count[N];
  bench_fill_f64(x, N, 1), bench_fill_f64(y, N, 1);
  for (int j = 0; j < N; j++) {
    count[j] = j / 40 % 2 ? j % 3 : 0;
    pick[j] = count[j] ? 7 * j % N : 1 << 30;
    if (x[j] > 0.8) y[j] = j % 2 ? NAN : 0;
  }
  double reaches[] = {-1, 0.001, 0.5}, starts[] = {-0.0, 0.0, 1};
  for (volatile int n = 5; n <= N; n += 499) {
    for (int k = 0; k < 9; k++) {
      forces(n, x, y, reaches[k % 3], starts[k / 3], out);
      printf("%a %a %a\n", out[0], out[1], out[2]);
    }
    printf("%a\n", listed(n, pick, count, x));
  }
}
