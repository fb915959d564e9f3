// LLVM would unroll the short loop that fills the table, and fold its calls.
// expect: gain
#include <math.h>
#include <stdio.h>
#define NI __attribute__((noinline))
static void h(void *p, size_t n) {
  unsigned long x = 0;
  for (size_t i = 0; i < n; i++) x = x * 1000003 + ((unsigned char *)p)[i];
  printf("%lx\n", x);
}
enum { N = 2000 };
float A[40][N], X[N];
NI void f(int n) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < 40; k++) A[k][i] = X[i] * sinhf(0.037f * k);
}
int main(void) {
  volatile int n = N;
  for (int i = 0; i < N; i++) X[i] = 1 + i * .37f;
  f(n);
  h(A, sizeof A);
}
