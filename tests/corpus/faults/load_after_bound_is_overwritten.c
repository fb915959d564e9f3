// A late iteration clears a bound, so the source skips the loop that would read a null pointer.
// expect: original
#include <stdio.h>
__attribute__((noinline)) void f(int *a, int *n, int *m, int *z, int T) {
  for (int t = 0; t < T; t++) {
    int i = 0, l;
    do {
      a[i] = 0;
      l = *n;
    } while (++i < l);
    if (l > 0)
      for (int k = 0; k < *m; k++) z[k] += t;
  }
}
int a[5000], z[5000];
volatile int N = 5000;
int *volatile none;
int main(void) {
  a[50] = N;
  f(a, a + 50, none, z, N / 10);
  puts("ok");
}
