// Three ways in which inlining makes an exponent constant: a flag, a table and a result.
// expect: new
#include <cmath>
#include <cstdio>
#include <cstring>
#define R                                                                                                    \
  t = t * 0.5 + 0.25 * x;                                                                                    \
  t = t - t * t * 0.01;                                                                                      \
  t = t * 1.01 + 0.001 * x;
#define R8 R R R R R R R R
#define LONG R8 R8 R8 R8 R8 R8 R8 // too long for LLVM's own inliner
static const double powers[] = {1.5, -1, 2.5};
double viaSelect(double x, int mode) {
  double t = x;
  LONG return pow(t, mode == 1 ? 2.0 : 2.5);
}
double viaTable(double x, int mode) {
  double t = x;
  LONG return pow(t, powers[mode]);
}
double viaResult(double x, int mode, double *out) {
  double t = x;
  LONG *out = t;
  return mode + 1;
}
enum { N = 200 };
double a[N][N], b[N][N];
#define NEST                                                                                                 \
  for (int j = 0; j < n; j++)                                                                                \
    for (int i = 0; i < n; i++)
__attribute__((noinline)) void k1(int n) { NEST b[i][j] = viaSelect(a[i][j], 1); }
__attribute__((noinline)) void k2(int n) { NEST b[i][j] = viaTable(a[i][j], 1); }
__attribute__((noinline)) void k3(int n) {
  NEST {
    double t, e = viaResult(a[i][j], 1, &t);
    b[i][j] = pow(t, e);
  }
}
void show() {
  unsigned long h = 0, v;
  for (auto &r : b)
    for (double &x : r) memcpy(&v, &x, 8), h = h * 31 + v;
  printf("%lx\n", h);
}
int main(int c, char **) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) a[i][j] = (i * N + j) * 1e-4;
  k1(N + 1 - c);
  show();
  k2(N + 1 - c);
  show();
  k3(N + 1 - c);
  show();
}
