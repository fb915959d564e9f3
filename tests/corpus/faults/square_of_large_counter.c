// The square of a large counter is not exact in a float.
#include <math.h>
#include <stdio.h>
#define NI __attribute__((noinline))
static void h(void *p, size_t n) {
  unsigned long x = 0;
  for (size_t i = 0; i < n; i++) x = x * 1000003 + ((unsigned char *)p)[i];
  printf("%lx\n", x);
}
enum { N = 2000 };
float A[128][N], B[N][128], X[N], Y[N];
NI void f(int n) {
  for (int i = 0; i < n; i++) {
    for (int k = 5001; k < 5001 + 96; k++) B[i][k - 5001] = (float)k * (float)k + X[i];
    float s = 0;
    for (int k = 0; k < 128; k++) s += A[k][i];
    Y[i] = s;
  }
}
int main(void) {
  volatile int n = N;
  for (int i = 0; i < N; i++) X[i] = 1 + i * .37f;
  f(n);
  h(B, sizeof B);
}
