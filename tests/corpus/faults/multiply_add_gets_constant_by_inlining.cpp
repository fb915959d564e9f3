// Without FMA, LLVM still fuses a multiply-add whose operands have all become constants.
// compare-flags: -march=x86-64
// expect: new
#include <cstdio>
#define R                                                                                                    \
  t = t * 0.5 + 0.25 * x;                                                                                    \
  t = t - t * t * 0.01;                                                                                      \
  t = t * 1.01 + 0.001 * x;
#define R8 R R R R R R R R
double res(double x, int mode, double *out) {
  double t = x;
  R8 R8 R8 R8 R8 R8 R8 *out = t;
  return mode * 0.1;
}
enum { N = 200 };
double a[N][N], b[N][N];
__attribute__((noinline)) void k1(int n) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
      double t, e = res(a[i][j], 1, &t), d = e * 10 - 1;
      b[i][j] = d * t;
    }
}
int main(int c, char **) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) a[i][j] = (i * N + j) * 1e-4;
  k1(N + 1 - c);
  printf("%g\n", b[22][99]);
}
