// LLVM makes an instruction of an `fmod` that its test keeps from failing. Above that test, it would set `errno`.
// expect: gain
#include "bench.h"
#include <errno.h>
#include <math.h>

KERNEL void remainders(int n, float *restrict c, const float *restrict d, const int *restrict e) {
  for (int k = 0; k < n; k++)
    for (int l = 0; l < n; l++)
      if (d[l * n + k] > 0.5f) c[l * n + k] += fmodf(e[l * n + k], d[l * n + k]);
}

int main(int argc, char **argv) {
  enum { MOST = 1000 };
  int n = bench_size(argc, argv, MOST, MOST);
  static float c[MOST * MOST], d[MOST * MOST];
  static int e[MOST * MOST];
  for (int i = 0; i < n * n; i++) d[i] = i % 3, e[i] = i % 17;
  errno = 0;
  remainders(n, c, d, e);
  printf("errno %d\n", errno);
  bench_digest_f32("c", c, n * n);
}
