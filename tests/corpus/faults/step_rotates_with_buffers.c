// The step of a position is exchanged along with the buffers, so it is no induction.
// expect: new
#include <stdio.h>
__attribute__((noinline)) void steps(int T, int n, double *u, double *v, long a, long b) {
  long pos = 0;
  for (int t = 0; t < T; t++) {
    for (int i = 1; i < n - 1; i++) v[i] = (u[i - 1] + u[i] + u[i + 1]) * 0.25 + pos;
    pos += a;
    double *w = u;
    u = v;
    v = w;
    long c = a;
    a = b;
    b = c;
  }
}
enum { N = 1 << 20 };
static double U[N], V[N];
int main(void) {
  volatile int T = 20, n = N, a = 3, b = 10;
  for (int i = 0; i < N; i++) U[i] = i % 17, V[i] = i % 5;
  steps(T, n, U, V, a, b);
  printf("%a %a\n", U[N / 2], V[N / 2]);
}
