// A callee's work array must not go into each frame of a recursion.
#include <cstdio>
enum { N = 300, M = 8192 };
double a[N][N], b[N][N];
#define L(i, a, b) for (int i = a; i < b; i++)
#define R                                                                                                    \
  t = t * 0.5 + 0.25 * x;                                                                                    \
  t = t - t * t * 0.01;                                                                                      \
  t = t * 1.01 + 0.001 * x;
void row(double *y, const double *x, int n) {
  double w[M];
  w[0] = 1;
  L(j, 1, n) w[j] = w[j - 1] * 0.5 + x[j];
  L(j, 0, n) y[j] = w[n - 1 - j];
}
__attribute__((noinline)) void k1(int n, int d) {
  if (!d) return;
  L(i, 0, n) row(b[i], a[i], n);
  k1(n, d - 1);
  a[1][1] += b[2][2];
}
int main(int c, char **) {
  L(i, 0, N) L(j, 0, N) a[i][j] = i + j;
  k1(N + 1 - c, c + 200);
  printf("%g\n", a[1][1]);
}
