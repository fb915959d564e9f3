// The length of the last row leaves a loop that swaps buffers, whose counter then counts pairs.
#include <stdio.h>
typedef struct {
  double *p;
  long len;
} Row;
__attribute__((noinline)) void f(Row *s, double *a, double *b, long R, long T, long n, long *out, long *o) {
  for (long r = 0; r < R; r++) {
    double *u = a, *v = b;
    long t = 0, l;
    do {
      l = s[t].len;
      o[t] = (long)s[t].p;
      for (int i = 1; i < n; i++) v[i] = u[i - 1] + u[i];
      double *w = u;
      u = v;
      v = w;
    } while (++t < T);
    for (long k = 0; k < l; k++) out[k] += 1;
  }
}
double a[2000000], b[2000000];
long out[200], o[32];
Row s[32];
volatile int N = 2000000;
int main(void) {
  for (int i = 0; i < 32; i++) s[i].len = i < 24 ? 200 : 10;
  f(s, a, b, N / 1000000, N / 62500, N, out, o);
  printf("%ld %ld\n", out[5], out[20]);
}
