/* A nest that can be modelled only after `times` is inlined from another file. */
#include <stdlib.h>

double times(double a, double b);

__attribute__((noinline)) void product(int n, double C[n][n], double A[n][n], double B[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        C[i][j] += times(A[i][k], B[k][j]);
}

int main(void) {
  volatile int size = 99;
  int n = size;
  double(*A)[n] = calloc(n * n, sizeof(double)), (*C)[n] = calloc(n * n, sizeof(double));
  A[1][2] = 3;
  A[2][4] = 5;
  product(n, C, A, A);
  return C[1][4] != 15;
}
