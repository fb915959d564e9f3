// The counter that runs in lanes also selects a cell of each lane's work array.
// expect: new
#include <stdio.h>
#define M 61
#define SWEEP(q)                                                                                             \
  for (int k = 1; k < n; k++) w[j][k] = (w[j][k] - l[q][k] * w[j][k - 1]) / d[q][k];                         \
  for (int k = n - 2; k >= 0; k--) w[j][k] = w[j][k] - l[q][k] * w[j][k + 1];
#define FOUR(q) SWEEP(q) SWEEP(q + 1) SWEEP(q + 2) SWEEP(q + 3)
double l[20][M], d[20][M], out[9][M][M];
__attribute__((noinline)) void invert(int steps, int n) {
  double w[M][M];
  for (int b = 0; b < steps; b++)
    for (int j = 0; j < n; j++) {
      for (int k = 0; k < n; k++) w[j][k] = 0.001 * out[b][k][j];
      w[j][j] = 1;
      FOUR(0) FOUR(4) FOUR(8) FOUR(12) FOUR(16) for (int k = 0; k < n; k++) out[b + 1][j][k] = 2 * w[j][k];
    }
}
int main(void) {
  for (int q = 0; q < 20; q++)
    for (int k = 0; k < M; k++) l[q][k] = 0.1 + 0.001 * k, d[q][k] = 1 + 0.01 * q;
  volatile int n = M, steps = 8;
  invert(steps, n);
  printf("%a %a\n", out[1][M - 2][M - 2], out[1][M - 1][M - 1]);
}
