// The cell that the scalar starts from changes before the scalar's first update.
// expect: gain
#include <stdio.h>
#define N 512
double A[N][N], B[N][N];
__attribute__((noinline)) void k(long n, double (*restrict a)[N], double (*restrict b)[N]) {
  for (long j = 0; j < n; j++) {
    double p = a[19][j];
    for (long i = 0; i < n; i++) {
      a[i][j] = a[i][j] * 2 + 1;
      if (i >= 20) {
        b[i][j] = a[i][j] - p;
        p = a[i][j];
      }
    }
  }
}
int main() {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) A[i][j] = (i + j) % 23;
  volatile long n = N;
  k(n, A, B);
  printf("%g %g\n", B[20][5], B[21][5]);
}
