// In the new loops, LLVM makes an intrinsic of a call that its test keeps from failing, and lifts it above that test.
// compare-flags: -march=x86-64
// compare-options: -polly-position=early
// expect: new
#include "bench.h"
#include <errno.h>
#include <math.h>

#define CUBIC(x, first) (((0.75f * (x) - (first)) * 0.75f + 0.75f) * 0.75f + 0.75f)

KERNEL void two_logarithms(int n, float *a, const float *b, float *c, const float *d) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      if (0 < b[i * n + j]) {
        float s = logf(b[i * n + j]);
        a[i * n + j] = s < 0.75f ? CUBIC(s, 0.75f) : CUBIC(s, 1.0f);
      }
      if (0.75f < d[i * n + j]) c[i * n + j] = CUBIC(logf(d[i * n + j]), -0.75f);
    }
}

int main(int argc, char **argv) {
  int n = bench_size(argc, argv, 135, 135);
  static float a[135 * 135], b[135 * 135], c[135 * 135], d[135 * 135];
  for (int i = 0; i < n * n; i++) b[i] = i * 7 % 5 - 2, d[i] = i * 3 % 7 - 3;
  errno = 0;
  two_logarithms(n, a, b, c, d);
  printf("errno %d\n", errno);
  bench_digest_f32("a", a, n * n), bench_digest_f32("c", c, n * n);
}
