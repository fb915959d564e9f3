// LLVM unrolls the loop by its bound, and makes products of the powers.
// compare-flags: -fno-math-errno
#include <math.h>
#include <stdio.h>
enum { N = 300 };
double A[N][N], X[N * 100], Y[N * 100][N / 10];
__attribute__((noinline)) void f(int n, int m, int w) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < w; j++) {
      double s = 0;
      for (int k = 0; k < (m & 3); k++) s += A[k][j] * pow(X[i], k);
      Y[i][j] = s;
    }
}
int main(void) {
  volatile int n = N * 100, m = 3, w = N / 10;
  for (int i = 0; i < n; i++) X[i] = 1 + i * .37e-4;
  for (int j = 0; j < N; j++) A[2][j] = 1;
  f(n, m, w);
  unsigned long h = 0, v;
  for (int i = 0; i < n; i++) __builtin_memcpy(&v, &Y[i][3], 8), h = h * 31 + v;
  printf("%lx\n", h);
}
