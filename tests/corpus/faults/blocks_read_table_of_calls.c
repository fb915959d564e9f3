// The table of calls is filled in one pair of loops over blocks, and read in another.
// expect: gain
#include <math.h>
#include <stdio.h>
#define N 512
double A[N][N], S[N];
#define MIN(a, b) ((a) < (b) ? (a) : (b))
__attribute__((noinline)) void k(long m, long n, double (*restrict a)[N], double *restrict s) {
  for (long r = 0; r < m; r++)
    for (long b = 0; b < n; b += 64)
      for (long j = b; j < MIN(n, b + 64); j++) a[r][j] += s[b] * cos(j);
}
int main() {
  for (int i = 0; i < N; i++) S[i] = i + 1;
  volatile long n = N - 3, m = N;
  k(m, n, A, S);
  printf("%g %g\n", A[3][5], A[4][100]);
}
