/* All fields read one that is chosen at run time. From another array it can be spread over the record; from the same
 * record it changes on the way. */
/* expect: new */
/* expect remark: vectors lie along whole records */
#include "bench.h"

enum { S = 5, N = 43 };
typedef double (*restrict Grid)[N][S];

#define EACH_FIELD                                                                                                     \
  for (int j = 0; j < n; j++)                                                                                          \
    for (int i = 0; i < n; i++) _Pragma("unroll") for (int s = 0; s < S; s++)

KERNEL void from_another(int n, long field, Grid v, Grid u) { EACH_FIELD v[j][i][s] += 0.25 * u[j][i][field]; }
KERNEL void from_its_own(int n, long field, Grid v) { EACH_FIELD v[j][i][s] += 0.25 * v[j][i][field]; }

int main(int argc, char **argv) {
  static double v[N][N][S], u[N][N][S];
  int n = bench_size(argc, argv, N, N);
  bench_fill_f64(v, N * N * S, 1), bench_fill_f64(u, N * N * S, 1);
  for (volatile int field = 0; field < S; field++) {
    from_another(n, field, v, u);
    from_its_own(n, field, v);
    bench_digest_f64("v", v, N * N * S);
  }
}
