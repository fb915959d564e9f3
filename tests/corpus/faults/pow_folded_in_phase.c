// The exponent is a constant in each phase of the loop, where LLVM would make a product of the pow.
// expect: new
#include <math.h>
#include <stdio.h>
__attribute__((noinline)) void steps(int T, int n, double *u, double *v) {
  int a = 2, b = -1;
  for (int t = 0; t < T; t++) {
    for (int i = 1; i < n - 1; i++) v[i] = pow(u[i - 1] + u[i + 1] + 0.5, a);
    double *w = u;
    u = v;
    v = w;
    int c = a;
    a = b;
    b = c;
  }
}
enum { N = 1 << 18 };
static double U[N], V[N];
int main(void) {
  volatile int T = 4, n = N;
  for (int i = 0; i < N; i++) U[i] = (i % 20011) * 4.9e-5;
  steps(T, n, U, V);
  unsigned long h = 0, w;
  for (int i = 0; i < N; i++) __builtin_memcpy(&w, V + i, 8), h = h * 31 + w;
  printf("%lx\n", h);
}
