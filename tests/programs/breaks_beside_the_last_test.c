/* A break leads where the loop's own test does, but is no copy of that test. */
/* expect: new */
#include "bench.h"

enum { N = 40 };

#define COLUMNS(name, ending)                                                                      \
  KERNEL void name(int n, int stop, const int *restrict kind, double (*restrict a)[N]) {           \
    for (long j = 0; j < n; j++)                                                                   \
      if (kind[j]) {                                                                               \
        for (long i = 0; i < n; i++) a[i][j] += i;                                                 \
        ending;                                                                                    \
        for (long i = 0; i < n; i++) a[i][j] *= 0.5;                                               \
      }                                                                                            \
  }
COLUMNS(all, (void)stop)
COLUMNS(until_column, if (j == stop) break)
COLUMNS(until_kind, if (kind[j] == stop) break)

int main(int argc, char **argv) {
  static double a[N][N];
  int n = bench_size(argc, argv, N, N), kind[N];
  for (int j = 0; j < N; j++) kind[j] = j % 7;
  for (volatile int stop = 5; stop <= N + 5; stop += N) {
    all(n, stop, kind, a), until_column(n, stop, kind, a), until_kind(n, stop, kind, a);
    bench_digest_f64("a", *a, N * N);
  }
}
