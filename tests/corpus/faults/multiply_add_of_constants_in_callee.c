// The callee's short loop is unrolled, and its products rounded. An inlined copy would fuse them.
#include <math.h>
#include <stdio.h>
#define NI __attribute__((noinline))
static void h(void *p, size_t n) {
  unsigned long x = 0;
  for (size_t i = 0; i < n; i++) x = x * 1000003 + ((unsigned char *)p)[i];
  printf("%lx\n", x);
}
enum { N = 8192 };
double U[N][64], V[N][64];
NI void s1(int n) {
  for (int i = 1; i < n - 1; i++)
    for (int k = 0; k < 64; k++) V[i][k] = 0.1 * k + U[i - 1][k];
}
NI void s2(int n) {
  for (int i = 1; i < n - 1; i++)
    for (int k = 0; k < 64; k++) U[i][k] = (V[i + 1][k] + V[i][k]) * 0.25;
}
NI void chain(int n, int T) {
  for (int t = 0; t < T; t++) s1(n), s2(n);
}
int main(void) {
  volatile int n = N, T = 16;
  for (int i = 0; i < N * 64; i++) U[i / 64][i % 64] = (i % 20011) * 4.9e-5;
  chain(n, T), h(V, sizeof V);
}
