// LLVM vectorizes and unrolls the first inner loop, and then rounds 0.1 * k. The second is too long for that.
// expect: new
#include <stdio.h>
__attribute__((noinline)) void ramp(int n, double *restrict x, double *restrict y) {
  for (int t = 0; t < 4; t++)
    for (int i = 0; i < n; i++)
      for (int k = 0; k < 64; k++) y[i * 64 + k] += 0.1 * k + x[i * 64 + k];
}
__attribute__((noinline)) void long_ramp(int n, double *restrict x, double *restrict y) {
  for (int t = 0; t < 4; t++)
    for (int i = 0; i < n; i++)
      for (int k = 0; k < 1024; k++) y[i * 1024 + k] += 0.1 * k + x[i * 1024 + k];
}
enum { N = 1 << 20 };
static double U[N], V[N];
int main(void) {
  volatile int n = N / 64;
  for (int i = 0; i < N; i++) U[i] = (i % 20011) * 4.9e-5;
  ramp(n, U, V);
  long_ramp(n / 16, V, U);
  unsigned long h = 0, w;
  for (int i = 0; i < N; i++) __builtin_memcpy(&w, V + i, 8), h = h * 31 + w;
  for (int i = 0; i < N; i++) __builtin_memcpy(&w, U + i, 8), h = h * 31 + w;
  printf("%lx\n", h);
}
