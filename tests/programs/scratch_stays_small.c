/* A table of all the cosines would need far more memory than the arrays have. */
/* expect: new, expect: original */
#include "bench.h"
#include <math.h>
#include <sys/resource.h>

KERNEL void transform(int n, int width, double *restrict out, const double *in) {
  for (int u = 0; u < n; u++)
    for (int j = 0; j < width; j++)
      for (int k = 0; k < n; k++) out[u * width + j] += in[k * width + j] * cos(u * 1e-7 * k);
}

int main(void) {
  enum { N = 3000, WIDTH = 2 };
  double *in = bench_alloc(8 * N * WIDTH), *out = bench_alloc(8 * N * WIDTH);
  bench_fill_f64(in, N * WIDTH, 1);
  transform(100, 30, out, in);
  transform(N, WIDTH, out, in);
  bench_digest_f64("out", out, N * WIDTH);
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  puts(usage.ru_maxrss < 48 << 10 ? "small" : "large");
  return 0;
}
