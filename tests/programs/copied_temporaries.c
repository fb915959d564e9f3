/* An array that is filled and then copied needs no memory, unless one condition or another is broken. */
/* expect: new */
#include "bench.h"

enum { N = 90 };
#define ALL for (long i = 1; i < n; i++) for (long j = 1; j < n; j++)
#define THROUGH(name, first, second, last)                                                         \
  KERNEL double name(long n, double (*a)[N], double (*b)[N]) {                                     \
    double (*t)[N] = malloc(sizeof(double[N][N]));                                                 \
    first;                                                                                         \
    second;                                                                                        \
    double result = last;                                                                          \
    free(t);                                                                                       \
    return result;                                                                                 \
  }
#define FILL ALL t[i][j] = a[i][j] + b[i][j]
#define COPY ALL a[i][j] = t[i][j]

THROUGH(needless, FILL, COPY, 0)
THROUGH(read_afterwards, FILL, COPY, t[n / 2][3])
THROUGH(reads_behind, ALL t[i][j] = a[i][j - 1] + a[i - 1][j], COPY, 0)
THROUGH(reads_itself, ALL t[i][j] = (j > 1 ? t[i][j - 1] : 0) + a[i][j], COPY, 0)
THROUGH(writes_too, ALL (a[i][j - 1] += 1, t[i][j] = a[i][j] + 2), COPY, 0)
THROUGH(reads_in_a_sum, ALL (b[0][j] += a[i - 1][j], t[i][j] = a[i][j] + 2), COPY, 0)
THROUGH(copies_a_part, FILL, ALL if (j < n - 2) a[i][j] = t[i][j], 0)
THROUGH(copies_under_a_test, FILL, ALL if (b[i][j] > 0) a[i][j] = t[i][j], 0)
THROUGH(copies_across, FILL, ALL a[i][j] = t[j][i], 0)
THROUGH(lands_across, FILL, ALL a[j][i] = t[i][j], 0)
THROUGH(lands_further_on, FILL, ALL a[i + 1][j] = t[i][j], 0)
THROUGH(copy_is_not_alone, FILL, ALL (a[i][j] = t[i][j], b[i][j] = a[i + 1][j]), 0)
THROUGH(one_row_for_all, ALL t[0][j] = b[i][j] + 1, ALL a[i][j] = t[0][j], 0)

int main(void) {
  double (*const kernels[])(long, double (*)[N], double (*)[N]) = {
      needless,      read_afterwards,     reads_behind,  reads_itself, writes_too,
      reads_in_a_sum, copies_a_part, copies_under_a_test, copies_across, lands_across,
      lands_further_on, copy_is_not_alone, one_row_for_all};
  static double a[N + 1][N], b[N][N];
  volatile long n = N - 3;
  for (size_t k = 0; k < sizeof kernels / sizeof *kernels; k++) {
    bench_fill_f64(*a, N * N, 1), bench_fill_f64(*b, N * N, 1);
    printf("%a\n", kernels[k](n, a, b));
    printf("%a\n", kernels[k](n, a + 1, a));
    bench_digest_f64("a", *a, N * N), bench_digest_f64("b", *b, N * N);
  }
}
