// Two nests cut one work array into blocks of different sizes.
// expect: gain
#include <stdio.h>
#define N 512
double A[N][N], B[N][N];
#define MIN(a, b) ((a) < (b) ? (a) : (b))
__attribute__((noinline)) void k(long m, long n, double (*restrict a)[N], double (*restrict o)[N]) {
  double w[16][136];
  for (long r = 0; r < m; r++) {
#pragma nounroll
    for (long b = 0, q = 0; b < 500; b += 128, q++)
      for (long j = 0; j < MIN(128, 500 - b); j++) w[q][j] = a[b + j][r] * 2;
#pragma nounroll
    for (long b = 0, q = 0; b < 250; b += 64, q++)
      for (long j = 0; j < MIN(64, 250 - b); j++) o[b + j][r] = w[q][j] + 1;
  }
}
int main() {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) A[i][j] = i + j;
  volatile long n = 250, m = N;
  k(m, n, A, B);
  printf("%g %g\n", B[3][5], B[100][4]);
}
