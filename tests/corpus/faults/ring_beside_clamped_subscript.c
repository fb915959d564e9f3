// The row of a ring and a clamped subscript are both dynamic, and only the second has an interior.
// expect: gain
#include <stdio.h>
#include <stdlib.h>
#define N 1500
float A[N][N], C[N][N];
__attribute__((noinline)) void blur(int n) {
  float (*b)[N] = malloc(sizeof(float) * N * N);
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) b[i][j] = A[i][j < n - 1 ? j + 1 : n - 1] + A[i][j];
  for (int i = 1; i < n - 1; i++)
    for (int j = 0; j < n; j++) C[i][j] = b[i - 1][j] + b[i + 1][j] * b[i][j];
  free(b);
}
int main(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) A[i][j] = i * j % 11;
  volatile int n = N;
  blur(n);
  printf("%g\n", C[7][9]);
}
