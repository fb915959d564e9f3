// One mirrored subscript has two interiors, since its second user runs only on the diagonal.
// expect: gain
#include <stdio.h>
#define N 300
double a[N][N], b[N][N], c[N][N], d[N];
__attribute__((noinline)) void slope(long n) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++) {
      long jp = j < n - 1 ? j + 1 : j - 1; /* mirror at the border */
      double t = (a[i][jp] - a[i][j]) / b[i][j];
      b[i][j] = t;
      if (i == j) d[i] = t * c[i][jp];
    }
}
int main(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) a[i][j] = j, b[i][j] = 1, c[i][j] = j;
  volatile long n = N;
  slope(n);
  printf("%g %g %g\n", d[0], d[5], d[100]); /* 1 6 101 */
}
