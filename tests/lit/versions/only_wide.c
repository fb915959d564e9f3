// A nest that gains only with masks gets no new loops for SSE2, and one whose shape does not suit SSE2
// still takes its wider versions.
// The system's C library starts on old CPUs, which one that comes with the compiler may not.
// REQUIRES: qemu-x86_64
// RUN: %plain-clang -O2 -static --sysroot=/ %s -o %t.plain && %t.plain > %t.expected
// RUN: %clang -O2 -g -static --sysroot=/ %s -mllvm -polly-codegen-perf-monitoring -Rpass=polly-rs -o %t 2>&1 | FileCheck %s
// RUN: qemu-x86_64 -cpu Haswell %t 2> %t.monitor | diff %t.expected -
// RUN: grep '(upwind): new=1 .* avx2=1' %t.monitor && grep '(convolve): new=1 .* avx2=1' %t.monitor
// RUN: qemu-x86_64 -cpu core2duo %t 2> %t.monitor | diff %t.expected -
// RUN: grep '(upwind): new=0 original=1' %t.monitor
#include <stdio.h>

enum { N = 64, C = 8 };
float in[C * N * N], weights[C * C * 9], out[C * N * N];

__attribute__((noinline)) float upwind(int n, float *restrict to, const float *from, const float *wind) {
  float last = 0;
  // CHECK: :[[@LINE+1]]:3: remark: optimized: {{.*}}versions only for AVX-512 and AVX2
  for (long i = 1; i < n; i++)
    for (long j = 1; j < n - 1; j++)
      to[i * n + j] = last = from[i * n + j] - wind[i * n + j] * from[i * n + (wind[i * n + j] > 0 ? j - 1 : j + 1)];
  return last;
}

__attribute__((noinline)) void convolve(int n, int channels, int side) {
  for (int o = 0; o < channels; o++)
    for (int y = 0; y < n; y++)
      for (int x = 0; x < n; x++) {
        float sum = 0;
        for (int c = 0; c < channels; c++)
          for (int v = 0; v < side; v++)
            for (int u = 0; u < side; u++)
              if (y + v < n && x + u < n)
                sum += in[(c * n + y + v) * n + x + u] * weights[((o * channels + c) * side + v) * side + u];
        out[(o * n + y) * n + x] = sum;
      }
}

int main(int argc, char **argv) {
  for (int i = 0; i < C * N * N; i++) in[i] = i * 7 % 23 - 11.5f, weights[i % (C * C * 9)] = i % 5 / 3.f;
  convolve(N * argc, C * argc, 3 * argc);
  double total = upwind(N * argc, out, in, in + N * N);
  for (int i = 0; i < C * N * N; i++) total = total * 0.999 + out[i];
  printf("%a\n", total);
}
