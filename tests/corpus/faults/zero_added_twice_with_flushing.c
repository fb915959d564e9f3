// With flush-to-zero, adding zero to a negative subnormal number gives -0, and adding it again gives 0.
// expect: new
#include "bench.h"
#include <float.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

KERNEL void settle(int steps, int n, double *x) {
  for (int t = 0; t < steps; t++)
    for (int j = 0; j < n; j++) x[j] += 0.0;
}

int main(int argc, char **argv) {
  static double x[4000];
  for (int j = 0; j < 4000; j++) x[j] = -DBL_MIN / 4;
#ifdef __x86_64__
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
#endif
  settle(bench_size(argc, argv, 4, 400), bench_size(argc, argv, 4000, 4000), x);
  bench_digest_f64("x", x, 4000);
}
