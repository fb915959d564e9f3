/* One small nest of each kind that the GPU's mapping knows. The sizes cross the edges of its tiles.
 * expect-gpu: 12 */
#include "bench.h"
#include <errno.h>
#include <math.h>

KERNEL void product(int n, int m, int p, double *c, double *a, double *b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      double sum = 0;
      for (int k = 0; k < p; k++) sum += a[i * p + k] * b[k * m + j];
      c[i * m + j] = sum / p - c[i * m + j];
    }
}

KERNEL void triangle(int n, int p, float c[n][n], float a[n][p]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= i; j++)
      for (int k = j; k < p; k++) c[i][j] += a[i][k] * a[j][k];
}

KERNEL void row_sums(int n, int m, double y[n], double a[n][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) y[i] += a[i][j];
}

KERNEL void convolution(int banks, int n, int taps, float *out, float *in, float *weights) {
  for (int b = 0; b < banks; b++)
    for (int x = 0; x < n; x++)
      for (int k = 0; k < taps; k++)
        if (x + k < n) out[b * n + x] += in[x + k] * weights[b * taps + k];
}

KERNEL void relax(int steps, int n, int m, double u[n][m], double v[n][m]) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < m - 1; j++) v[i][j] = (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) / 4;
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < m - 1; j++) u[i][j] = v[i][j] * 0.9 + 0.1;
  }
}

KERNEL void wavefront(int n, int m, int d[n][m]) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < m - 1; j++) d[i][j] = (d[i - 1][j + 1] + d[i][j - 1] + d[i][j]) % 1000;
}

/* Sets errno, and leaves a value behind. */
KERNEL double roots(int n, int m, double a[n][m]) {
  double last = -1;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      double root = sqrt(a[i][j] - 0.1);
      a[i][j] = last = root == root ? root : 0;
    }
  return last;
}

KERNEL void rows_backwards(int n, int m, double **to, double **from) {
  for (int i = n - 1; i >= 1; i--)
    for (int j = 1; j < m; j++) to[i][j] = from[i - 1][j] * i - from[i][j - 1];
}

KERNEL void band(int n, int width, double *y, double *x) {
  for (int i = 0; i < n; i++)
    for (int j = i; j < i + width; j++) y[i * width + j - i] = x[j] - x[i];
}

/* The test is made once for each row, before the loop over it. */
KERNEL void some_rows(int n, int m, int *restrict marks, int d[restrict n][m]) {
  for (int i = 0; i < n; i++) {
    int mark = marks[i]++, before = 1;
    for (int j = 0; j < m; j++)
      if (mark > 50) d[i][j] = before = (before * 3 + d[i][j]) & 1023;
  }
}

/* The guard makes the call once. */
KERNEL void invariant_root(int n, int m, double a[n][m], double scale) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) a[i][j] = a[i][j] * sqrt(scale) + i;
}

struct __attribute__((packed)) record {
  char tag;
  double value;
  short count;
};

KERNEL void misaligned(int n, int m, struct record r[n][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) {
      r[i][j].value = r[i][j].value * 3 + r[i][j].tag;
      r[i][j].count += j;
    }
}

enum { CELLS = 70 * 70 };
static double a[CELLS], b[CELLS], c[CELLS];
static float f[CELLS], g[CELLS], h[CELLS];
static int d[CELLS];
static struct record records[7 * 9];

__attribute__((optnone)) int main(void) {
  bench_fill_f64(a, CELLS, 1), bench_fill_f64(b, CELLS, 1), bench_fill_f64(c, CELLS, 1);
  bench_fill_f32(f, CELLS, 1), bench_fill_f32(g, CELLS, 1), bench_fill_f32(h, CELLS, 1);
  bench_fill_i32(d, CELLS, 100);
  double *to[6], *from[6];
  for (int i = 0; i < 6; i++) to[i] = c + 1000 + i * 5 % 6 * 41, from[i] = a + i * 53;
  for (int i = 0; i < 7 * 9; i++) records[i] = (struct record){i, a[i], i};

  product(66, 5, 19, c, a, b);
  triangle(21, 18, (void *)f, (void *)g);
  row_sums(67, 35, c + 400, (void *)a);
  convolution(9, 35, 3, h, f, g);
  relax(2, 11, 35, (void *)a, (void *)b);
  wavefront(5, 7, (void *)d);
  errno = 0;
  double last = roots(9, 33, (void *)(c + 600));
  printf("last=%a errno=%d\n", last, errno);
  rows_backwards(6, 37, to, from);
  band(40, 5, c + 2000, b);
  some_rows(20, 7, d + 100, (void *)(d + 200));
  invariant_root(5, 9, (void *)(c + 3000), 3);
  misaligned(7, 9, (void *)records);

  bench_digest_f64("a", a, CELLS), bench_digest_f64("b", b, CELLS), bench_digest_f64("c", c, CELLS);
  bench_digest_f32("f", f, CELLS), bench_digest_f32("h", h, CELLS), bench_digest_i32("d", d, CELLS);
  bench_digest_u8("records", records, sizeof records);
}
