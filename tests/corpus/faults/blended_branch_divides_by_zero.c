// A quotient that only one way of a test computes must not move into the blend of both ways.
// expect: gain
#include <stdio.h>
#define N 512
int A[N][N], B[N][N], R[N][N];
__attribute__((noinline)) void k(long n, int (*restrict a)[N], int (*restrict b)[N], int (*restrict r)[N]) {
  for (long j = 0; j < n; j++)
    for (long i = 0; i < n; i++) {
      int x = a[i][j], y = b[i][j], v;
      if (y != 0) {
        int t = x / y;
        if (x & 4)
          v = ((t * t + 3) * t ^ x) * t + 7;
        else
          v = ((t * x - 5) * t | 9) * x - t;
      } else
        v = x;
      r[i][j] = v;
    }
}
int main() {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) A[i][j] = (i + j) % 23, B[i][j] = (i * 3 + j) % 5;
  volatile long n = N;
  k(n, A, B, R);
  unsigned long h = 0;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) h = h * 31 + R[i][j];
  printf("%lx\n", h);
}
