// Two routines with large work arrays must not share their caller's frame.
// expect: new
#include <cstdio>
enum { N = 800 };
double a[N][N], b[N][N];
#define L(i, a, b) for (int i = a; i < b; i++)
#define SWEEP(f, x, y)                                                                                       \
  __attribute__((noinline)) void f(int n) {                                                                  \
    double w[N][N];                                                                                          \
    L(i, 0, n) L(j, 0, n) w[i][j] = x[i][j] * 0.5;                                                           \
    L(i, 1, n) L(j, 0, n) y[i][j] = w[i][j] + w[i - 1][j];                                                   \
  }
SWEEP(f, a, b) SWEEP(g, b, a) __attribute__((noinline)) void k1(int n, int s) {
  L(t, 0, s) {
    f(n);
    g(n);
  }
}
int main(int c, char **) {
  L(i, 0, N) L(j, 0, N) a[i][j] = i + j;
  k1(N + 1 - c, c + 3);
  printf("%g\n", a[99][99]);
}
