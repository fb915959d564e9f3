// A multiply-add of a constant and a state that starts from one. LLVM cannot fold that, however short the rows are.
// expect: gain
#include "bench.h"

enum { N = 128 };

KERNEL void smooth(int rows, float (*restrict out)[N], float (*restrict in)[N]) {
  for (int i = 0; i < rows; i++) {
    float state = 0.3f;
    for (int k = 0; k < N; k++) out[i][k] = state = state * 0.9f + in[i][k];
  }
}

int main(int argc, char **argv) {
  int rows = bench_size(argc, argv, 301, 20001);
  void *in = bench_alloc(sizeof(float) * rows * N), *out = bench_alloc(sizeof(float) * rows * N);
  bench_fill_f32(in, (size_t)rows * N, 1);
  smooth(rows, out, in);
  bench_digest_f32("out", out, (size_t)rows * N);
}
