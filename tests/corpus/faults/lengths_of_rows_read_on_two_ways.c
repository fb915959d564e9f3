// The ends of a row are read again on one way only, and all rows must still be equally long.
// expect: original
#include <stdio.h>
typedef struct {
  double *b, *e;
} Vec;
__attribute__((noinline)) void f(Vec *v, long n, long k, char *g, double *o, double *y) {
  for (long i = 0; i < n; i++) {
    o[i] = v[i].b[0] + v[i].e[-1];
    if (i < k) g[i] = 2;
    double *b = v[i].b;
    long m = v[i].e - b;
    for (long j = 0; j < m; j++) y[j] += b[j];
  }
}
double A[500][500], y[500], o[500];
char g[500];
Vec v[500];
volatile int N = 500;
int main(void) {
  for (int i = 0; i < 500; i++) {
    v[i] = (Vec){A[i], A[i] + (i < 400 ? 500 : 150)};
    A[i][300] = 1;
  }
  f(v, N, N - 100, g, o, y);
  printf("%g\n", y[300]);
}
