// LLVM makes an intrinsic of a logarithm that cannot fail, and then runs it in the lanes where it can.
// expect: new
#include "bench.h"
#include <errno.h>
#include <math.h>

KERNEL void logarithms(int steps, int n, int pitch, float *restrict c, const float *restrict d) {
  for (int t = 0; t < steps; t++)
    for (int k = 0; k < n; k++)
      for (int l = 0; l < n; l++)
        if (0.75f < d[l * pitch + k]) c[k * n + l] = logf(d[l * pitch + k]);
}

KERNEL void repeated(int steps, int n, float *restrict c, const float *restrict d, const float *restrict e) {
  for (int t = 0; t < steps; t++)
    for (int k = 0; k < n; k++)
      for (int l = 0; l < n; l++)
        if (0 < d[l]) c[l * n + k] += logf(d[l]) * e[l * n + k];
}

int main(int argc, char **argv) {
  static float c[200 * 200], d[200 * 200];
  for (int i = 0; i < 200 * 200; i++) d[i] = i * 7 % 5 + i / 200 % 3 - 3;
  errno = 0;
  logarithms(bench_size(argc, argv, 5, 50), bench_size(argc, argv, 200, 200), bench_size(argc, argv, 200, 200), c, d);
  printf("errno %d\n", errno);
  repeated(bench_size(argc, argv, 5, 50), bench_size(argc, argv, 200, 200), c, d, d);
  printf("errno %d\n", errno);
  bench_digest_f32("c", c, 200 * 200);
}
