/* Stencils whose borders wrap or clamp, on grids from one cell to several tiles, for few and for many steps. */
/* expect: new, expect: gain */
/* expect remark: in time */
#include "bench.h"

KERNEL void torus(int steps, int h, int w, double a[restrict h][w], double b[restrict h][w]) {
  for (int t = 0; t < steps; t++) {
    for (int y = 0; y < h; y++)
      for (int x = 0; x < w; x++)
        b[y][x] = 0.25 * (a[(y + h - 1) % h][x] + a[(y + 1) % h][x] + a[y][(x + w - 1) % w] + a[y][(x + 1) % w]);
    for (int y = 0; y < h; y++)
      for (int x = 0; x < w; x++) a[y][x] = 0.5 * a[y][x] + 0.5 * b[y][x];
  }
}

KERNEL void walls(int steps, int h, int w, double a[restrict h][w], double b[restrict h][w]) {
  for (int t = 0; t < steps; t++) {
    for (int y = 0; y < h; y++)
      for (int x = 0; x < w; x++) b[y][x] = 0.3 * (a[y > 0 ? y - 1 : 0][x] + a[y < h - 1 ? y + 1 : y][x] + a[y][x]);
    for (int y = 0; y < h; y++)
      for (int x = 0; x < w; x++) a[y][x] = 0.5 * (b[y][x] + b[y][x < w - 1 ? x + 1 : x]);
  }
}

KERNEL void ghosts(int steps, int n, double *restrict a, double *restrict b) {
  for (int t = 0; t < steps; t++) {
    a[0] = a[n], a[n + 1] = a[1];
    for (int i = 1; i <= n; i++) b[i] = 0.3 * (a[i - 1] + a[i] + a[i + 1]);
    for (int i = 1; i <= n; i++) a[i] = b[i] + 0.01;
  }
}

int main(void) {
  int sides[] = {1, 2, 3, 17, 101, 230};
  for (int k = 0; k < 36; k++)
    for (volatile int steps = 1; steps < 60; steps += 26) {
      int h = sides[k / 6], w = sides[k % 6];
      double *a = bench_alloc(8 * (h * w + 2)), *b = bench_alloc(8 * (h * w + 2));
      bench_fill_f64(a, h * w + 2, 1);
      torus(steps, h, w, (void *)a, (void *)b);
      bench_digest_f64("torus", a, h * w);
      walls(steps, h, w, (void *)a, (void *)b);
      bench_digest_f64("walls", a, h * w);
      ghosts(steps, h * w, a, b);
      bench_digest_f64("ghosts", a, h * w + 2);
      free(a), free(b);
    }
}
