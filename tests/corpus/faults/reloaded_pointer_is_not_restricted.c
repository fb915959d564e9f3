// A pointer from memory equals a restrict argument, but has none of its promises.
#include <stdio.h>
__attribute__((noinline)) void f(unsigned char *restrict p, unsigned char **pp, unsigned char *r, int n) {
  unsigned char *c = p;
  for (int j = 0; j < n - 1; j++) {
    for (int i = 1; i < n; i++) c[i * n + j] = r[i * n + j] + 1;
    c = *pp;
  }
}
unsigned char B[300000];
volatile int N = 500;
int main(void) {
  int n = N;
  unsigned char *q = B + 1000;
  // p writes only column 0. r[i][j] is q[i-1][j+1], so r never reads column 0, and restrict holds.
  unsigned char *volatile r = q - n + 1;
  f(q, &q, r, n);
  long h = 0;
  for (int i = 0; i < 300000; i++) h = (h * 3 + B[i]) % 1000003;
  printf("%ld\n", h);
}
