// A value that trails the counter needs its start, also in a flattened loop and in one that swaps buffers.
// expect: new
#include <stdio.h>
__attribute__((noinline)) void flat(long m, long n, double *restrict u, double *restrict v, long a) {
  long prev = a - 1;
  for (long k = 0; k < m * n; k++) {
    v[k] = u[(k % n) * m + k / n] + prev;
    prev = a + k;
  }
}
__attribute__((noinline)) void swapped(int T, int n, double *u, double *v, long a) {
  long prev = a - 1;
  for (long t = 0; t < T; t++) {
    for (int i = 1; i < n - 1; i++) v[i] = (u[i - 1] + u[i] + u[i + 1]) * 0.25 + prev;
    prev = a + t;
    double *w = u;
    u = v;
    v = w;
  }
}
enum { N = 1 << 20 };
static double U[N], V[N];
int main(void) {
  volatile int T = 20, n = N, m = 1024, a = 3000;
  for (int i = 0; i < N; i++) U[i] = i % 17;
  flat(m, m, U, V, a);
  printf("flat %g %g %g\n", V[0], V[1], V[N - 1]);
  for (int i = 0; i < N; i++) V[i] = i % 5;
  swapped(T, n, U, V, a);
  printf("swapped %a %a\n", U[N / 2], V[N / 2]);
}
