// LLVM also unrolls a loop of which it knows only a small bound.
#include <math.h>
#include <stdio.h>
#define NI __attribute__((noinline))
static void h(void *p, size_t n) {
  unsigned long x = 0;
  for (size_t i = 0; i < n; i++) x = x * 1000003 + ((unsigned char *)p)[i];
  printf("%lx\n", x);
}
enum { N = 40000 };
double A[8][N], X[N], Y[N];
NI void f(int n, int m) {
  if (m > 7) m = 7;
  for (int i = 0; i < n; i++) {
    double s = 0;
    for (int k = 0; k < m; k++) s += A[k][i] * (0.1 * k + X[i]);
    Y[i] = s;
  }
}
NI void g(int n, int m) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < (m & 7); k++) A[k][i] = (0.1 * k + 0.3) * X[i];
}
int main(void) {
  volatile int n = N, m = 7;
  for (int i = 0; i < N; i++) {
    X[i] = 1 + i * .37e-4;
    for (int k = 0; k < 8; k++) A[k][i] = (i * 7 + k) % 13 * .1;
  }
  f(n, m), h(Y, sizeof Y), g(n, m), h(A, sizeof A);
}
