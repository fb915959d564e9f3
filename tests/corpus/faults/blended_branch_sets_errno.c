// A root that only one way of a test computes must not move into the blend of both ways.
// expect: gain
#include <errno.h>
#include <math.h>
#include <stdio.h>
#define N 512
double A[N][N], R[N][N];
__attribute__((noinline)) void k(long n, double (*restrict a)[N], double (*restrict r)[N]) {
  for (long j = 0; j < n; j++)
    for (long i = 0; i < n; i++) {
      double x = a[i][j], v;
      if (x > 1) {
        double t = sqrt(x - 1);
        if (t > 2)
          v = ((t * t + 3) * t - x) * t * x + 7;
        else
          v = ((t * x - 5) * t + 9) * x * t - t;
      } else
        v = x;
      r[i][j] = v;
    }
}
int main() {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) A[i][j] = (i + j) % 23 - 5;
  volatile long n = N;
  errno = 0;
  k(n, A, R);
  int e = errno;
  printf("%g errno=%d\n", R[9][9], e);
}
