// The length of the last row leaves a flattened loop, whose counter then counts whole rows.
#include <stdio.h>
typedef struct {
  double *p;
  long len;
} Row;
__attribute__((noinline)) void f(Row *v, long R, long N, long *o, long *z) {
  for (long r = 0; r < R; r++) {
    long l, k = 0;
    do {
      l = v[k].len;
      o[(k % 24) * 200 + k / 24] = (long)v[k].p;
    } while (++k < N);
    for (long j = 0; j < l; j++) z[j]++;
  }
}
struct {
  long gap[99999];
  Row v[4800];
  long gap2[99999], o[4800], gap3[99999], z[200], gap4[99999];
} m;
volatile int N = 4800;
int main(void) {
  for (int i = 0; i < 4800; i++) m.v[i].len = i < 1500 ? 200 : 10;
  f(m.v, N / 960, N, m.o, m.z);
  printf("%ld\n", m.z[20]);
}
