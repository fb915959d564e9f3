// A value that leaves a loop which swaps buffers is a variable in only one of its phases.
// expect: new
#include <stdio.h>
__attribute__((noinline)) void f(double *a, double *b, double *c, int R, int T, int n, int p0, int q0,
                                 int *out, int *z) {
  for (int r = 0; r < R; r++) {
    double *u = a, *v = b;
    int p = p0, q = q0, x, t = 0;
    do {
      for (int i = 1; i < n; i++) v[i] = u[i - 1] + u[i];
      if (c[t] > 0) {
        z[t] = 1;
        x = p;
      } else {
        c[t] = -2;
        x = p0;
      }
      double *w = u;
      u = v;
      v = w;
      int s = p;
      p = q;
      q = s;
    } while (++t < T);
    out[r] = x;
  }
}
double a[2000000], b[2000000], c[64];
int out[4], z[64];
volatile int N = 2000000;
int main(void) {
  for (int i = 0; i < 64; i++) c[i] = 1;
  f(a, b, c, N / 1000000, 32, N, N + 5, N + 9, out, z);
  printf("%d\n", out[1]);
}
