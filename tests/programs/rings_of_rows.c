/* Temporary grids between fused sweeps. Only those that hand on nothing but fresh rows may shrink. */
/* expect: new, expect: gain */
/* expect remark: rows of */
#include "bench.h"

#define GRID(name) double name[restrict][w]
#define EACH(margin) for (int j = margin; j < h - margin; j++) for (int i = margin; i < w - margin; i++)
#define STAR(a) (a[j - 1][i] + a[j + 1][i] + a[j][i - 1] + a[j][i + 1] - 4 * a[j][i])

KERNEL void chain(int h, int w, GRID(u), GRID(out)) {
  double(*square)[w] = malloc(sizeof(double[h][w])), (*curve)[w] = malloc(sizeof(double[h][w]));
  if (!square || !curve) abort();
  EACH(0) square[j][i] = u[j][i] * u[j][i];
  EACH(1) curve[j][i] = STAR(square) * u[j][i];
  EACH(2) out[j][i] += STAR(curve);
  free(square), free(curve);
}

/* The border of the temporary is read, and was written before the nests. */
KERNEL void with_a_border(int h, int w, GRID(u), GRID(out)) {
  double(*curve)[w] = calloc(h, sizeof(double[w]));
  if (!curve) abort();
  EACH(1) curve[j][i] = STAR(u);
  EACH(1) out[j][i] += STAR(curve);
  free(curve);
}

KERNEL void in_each_step(int steps, int h, int w, GRID(u)) {
  double curve[h][w];
  for (int t = 0; t < steps; t++) {
    EACH(1) curve[j][i] = STAR(u);
    EACH(2) u[j][i] -= 0.01 * STAR(curve);
    bench_digest_f64("u", u, h * w);
  }
}

int main(int argc, char **argv) {
  int most = bench_size(argc, argv, 100, 1300);
  for (volatile int h = 1; h <= most; h += most / 3) {
    int w = most + 7 - h / 2;
    double *u = bench_alloc(8ul * h * w), *out = bench_alloc(8ul * h * w);
    bench_fill_f64(u, h * w, 1), bench_fill_f64(out, h * w, 1);
    chain(h, w, (void *)u, (void *)out);
    with_a_border(h, w, (void *)u, (void *)out);
    in_each_step(2, h, w, (void *)u);
    bench_digest_f64("out", out, h * w);
    free(u), free(out);
  }
}
