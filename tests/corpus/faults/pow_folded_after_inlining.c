// Inlined, the callee would get a constant exponent, and LLVM would make a product of its pow.
#include <math.h>
#include <stdio.h>
#define S(k) p = p * x + 1.0 / (k + x);
#define S8(k) S(k) S(k + 1) S(k + 2) S(k + 3) S(k + 4) S(k + 5) S(k + 6) S(k + 7)
#define S32(k) S8(k) S8(k + 8) S8(k + 16) S8(k + 24)
double level(int mode, double e, double x) { // too long for LLVM's inliner
  double p = 0;
  S32(1) S32(33) S32(65) return pow(x, mode == 1 ? 2.0 : e) + (p < 0);
}
__attribute__((noinline)) void all(int n, double e, double *restrict x, double *restrict y) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) y[i * n + j] = level(1, e, x[i * n + j]);
}
enum { N = 512 };
static double U[N * N], V[N * N];
int main(void) {
  volatile int n = N;
  for (int i = 0; i < N * N; i++) U[i] = (i % 20011) * 4.9e-5;
  all(n, 3, U, V);
  unsigned long h = 0, w;
  for (int i = 0; i < N * N; i++) __builtin_memcpy(&w, V + i, 8), h = h * 31 + w;
  printf("%lx\n", h);
}
