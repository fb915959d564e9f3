// The running maximum is loaded with another alignment than it is stored.
// expect: gain
#include <math.h>
#include <stdio.h>
#include <string.h>
#define N 72
double A[N][N], B[N][N], r;
__attribute__((noinline)) void k(long n, double (*a)[N], double (*b)[N], double *res) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) {
      double d = fabs(a[i][j] - b[i][j]), cur;
      b[i][j] = a[i][j];
      memcpy(&cur, (char *)res, 8);
      *res = d > cur ? d : cur;
    }
}
int main() {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) A[i][j] = (i + j) % 23, B[i][j] = (i * 3 + j) % 5;
  A[7][9] = 1000;
  volatile long n = N;
  k(n, A, B, &r);
  printf("%g\n", r);
}
