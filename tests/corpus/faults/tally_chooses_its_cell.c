/* The tally reads a cell of the row that is being swept, so it cannot wait for the end of that row. */
#include "bench.h"

enum { N = 300 };

KERNEL double sweep(int n, double u[][N]) {
  double sum = 0;
  unsigned pick = 1;
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++) {
      u[i][j] = 0.25 * (u[i][j - 1] + u[i - 1][j] + u[i][j + 1] + u[i + 1][j]);
      sum += u[i][pick & 255];
      pick = pick * 5 + 1;
    }
  return sum;
}

int main(void) {
  static double u[N][N];
  for (int i = 0; i < N * N; i++) u[i / N][i % N] = i * 7 % 23;
  for (volatile int n = 100; n <= N; n += 100) printf("%a\n", sweep(n, u));
}
