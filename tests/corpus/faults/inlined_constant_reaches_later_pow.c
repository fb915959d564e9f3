// The call's result would become a constant, and be the exponent of a pow after the loop.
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
double a[300][300], b[300][300], c[90000];
double res(double x, int mode, double *o) {
  double t = x;
  R8 R8 R8 R8 R8 R8 R8 *o = t;
  return mode * 0.5;
}
NI void f(int n) {
  double e = 2;
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) {
      double t;
      e = res(a[i][j], 4, &t);
      b[i][j] = t;
    }
  puts("done");
  for (int i = 0; i < 90000; i++) c[i] = pow(c[i], e);
}
int main(void) {
  volatile int n = 300;
  for (int i = 0; i < 90000; i++) c[i] = (i % 20011) * 4.9e-5;
  f(n), h(c, sizeof c);
}
