// A short row ends the nest before it reads a null pointer, so the guard must not read that either.
// expect: original
#include <stdio.h>
typedef struct {
  double *p;
  long len;
} Row;
__attribute__((noinline)) int f(Row *v, int T, int n, int m, long *count, double *y, long *z) {
  for (int t = 0; t < T; t++) {
    for (int i = 0; i < n; i++) {
      if (v[i].len < m) return -1;
      for (int j = 0; j < m; j++) y[j] += v[i].p[j];
    }
    for (long k = 0; k < *count; k++) z[k] += t;
  }
  return 0;
}
double A[500][500], y[500];
long z[500];
Row v[500];
volatile int N = 500;
long *volatile none;
int main(void) {
  for (int i = 0; i < 500; i++) v[i] = (Row){A[i], i < 400 ? 500 : 10};
  printf("%d\n", f(v, N / 10, N, N, none, y, z));
}
