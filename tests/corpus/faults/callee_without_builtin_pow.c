// The callee's pow is no built-in function, and must not become one in the caller.
#include <math.h>
#include <stdio.h>
#define NI __attribute__((noinline))
static void h(void *p, size_t n) {
  unsigned long x = 0;
  for (size_t i = 0; i < n; i++) x = x * 1000003 + ((unsigned char *)p)[i];
  printf("%lx\n", x);
}
#define R                                                                                                    \
  t = t * 0.5 + 0.25 * x;                                                                                    \
  t = t - t * t * 0.01;                                                                                      \
  t = t * 1.01 + 0.001 * x;
#define R8 R R R R R R R R
double a[300][300], b[300][300], c[300][300];
__attribute__((no_builtin("pow"))) double nb(double x, double *o) {
  double t = x;
  R8 R8 R8 R8 R8 R8 R8 *o = t;
  return pow(x, 2.0);
}
NI void f(int n) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
      double t;
      b[i][j] = nb(a[i][j], &t);
      c[i][j] = t;
    }
}
int main(void) {
  volatile int n = 300;
  for (int i = 0; i < 90000; i++) a[i / 300][i % 300] = i * 1.37e-5;
  f(n), h(b, sizeof b);
}
