// The next row's ends are read behind the exit test, and the last row is shorter.
// expect: original
#include <stdio.h>
typedef struct {
  double *b, *e;
} Vec;
__attribute__((noinline)) void f(Vec *v, long T, long n, double *y, char *o, double *a) {
  for (long t = 0; t < T; t++) {
    double *b = v[0].b, *e = v[0].e;
    long i = 0;
    o[t] = b != e;
    for (;;) {
      long m = (char *)e - (char *)b, j = 0;
      do y[j] += a[i * n + j + m];
      while (++j < n);
      if (++i == n) break;
      b = v[i].b;
      e = v[i].e;
    }
  }
}
double B[300000], A[500][500], y[500];
char o[9];
Vec v[500];
volatile int N = 500;
int main(void) {
  for (int i = 0; i < 300000; i++) B[i] = i;
  for (int i = 0; i < 500; i++) {
    v[i] = (Vec){A[i], A[i] + (i < 499 ? 500 : 150)};
    A[i][300] = 1;
  }
  f(v, N / 100, N, y, o, B);
  printf("%.0f\n", y[300]);
}
