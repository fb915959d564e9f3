// A packed value reads a cell that is also held. Idle members must take it from the pack, and not divide.
// expect: gain
#include <stdio.h>
#define N 203
int C[N][N], A[N][N], B[N][N];
__attribute__((noinline)) void f(long n) {
  for (long i = 1; i < n; i++)
    for (long j = 0; j < n; j++)
      for (long k = 0; k < n; k++) C[i][j] += A[i][k] * (B[k][j] / C[0][j]);
}
volatile long n = N;
int main(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) A[i][j] = i + j, B[i][j] = i * 3 + j, C[i][j] = 1 + j % 7;
  f(n);
  printf("%d\n", C[N - 1][N - 1]);
}
