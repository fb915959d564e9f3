/* With flush-to-zero, adding even -0 to a subnormal sum makes it zero. Lanes that fail the test must not do that. */
/* expect: new */
/* expect remark: takes the lanes in turn */
#include "bench.h"
#include <float.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

KERNEL double weigh(int n, const double *x, const double *y, double sum) {
  for (int j = 0; j < n; j++)
    if (x[j] > 0.5) sum += y[j] / (x[j] * x[j]) / (2 - x[j]);
  return sum;
}

int main(void) {
  enum { N = 300 };
  static double x[N], y[N];
  volatile double start = DBL_MIN / 4;
  for (int j = 0; j < N; j++) x[j] = j % 7 == 2, y[j] = 3 * DBL_MIN;
#ifdef __x86_64__
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
#endif
  for (volatile int n = 100; n <= N; n += 100) printf("%a\n", weigh(n, x, y, start));
}
