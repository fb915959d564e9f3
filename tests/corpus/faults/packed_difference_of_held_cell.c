// A packed value reads a cell that is also held. Idle members must not read beyond the array.
// expect: gain
#include <stdio.h>
#include <sys/mman.h>
#define N 203
double C[N][N], A[N][N];
__attribute__((noinline)) void f(long n, double (*restrict B)[N]) {
  for (long i = 1; i < n; i++)
    for (long j = 0; j < n; j++)
      for (long k = 0; k < n; k++) C[i][j] += A[i][k] * (B[k][j] - C[0][j]);
}
volatile long n = N;
int main(void) {
  char *p = mmap(0, 101 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(p + 100 * 4096, 4096, PROT_NONE);
  double (*B)[N] = (void *)(p + 100 * 4096 - sizeof C);
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) A[i][j] = i + j, B[i][j] = i * 3 + j, C[i][j] = 1 + j % 7;
  f(n, B);
  printf("%g\n", C[N - 1][N - 1]);
}
