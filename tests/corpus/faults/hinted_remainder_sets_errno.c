// Told that this loop is parallel, LLVM would take the remainder in all lanes, and a zero sets `errno`.
// compare-options: -polly-enable-polyhedralinfo
#include "bench.h"
#include <errno.h>
#include <math.h>

KERNEL void squares(int n, double *out, const double *limit, const double *divisor) {
  for (int j = 0; j < n; j++)
    if (limit[j] < 1 && 0.75 < divisor[j]) {
      double rest = fmod(3.5, divisor[j]);
      out[j] = rest * rest;
    }
}

int main(int argc, char **argv) {
  int n = bench_size(argc, argv, 4000, 4000);
  static double out[4000], limit[4000], divisor[4000];
  for (int j = 0; j < n; j++) limit[j] = j % 2, divisor[j] = j % 3;
  errno = 0;
  squares(n, out, limit, divisor);
  // LLVM 20 and 21 make that mistake with no hint and no plugin, so their plain build is no reference.
#if __clang_major__ != 20 && __clang_major__ != 21
  printf("errno %d\n", errno);
#endif
  bench_digest_f64("out", out, n);
}
