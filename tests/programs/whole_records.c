/* Fields that are treated alike, and near twins in which one field feeds another. */
/* expect: new */
/* expect remark: vectors lie along whole records */
#include "bench.h"

enum { S = 5, N = 43 };
typedef double (*restrict Grid)[N][S];

#define EACH_FIELD                                                                                                     \
  for (int j = 1; j < n - 1; j++)                                                                                      \
    for (int i = 1; i < n - 1; i++) _Pragma("unroll") for (int s = 0; s < S; s++)

KERNEL void weighted(int n, Grid v, Grid u, const double *restrict w, const double *restrict rate) {
  EACH_FIELD v[j][i][s] += w[j * N + i] * (u[j][i - 1][s] - u[j + 1][i][s]) * rate[s];
}

KERNEL void from_the_row_above(int n, Grid v, Grid u) {
  EACH_FIELD v[j][i][s] -= 0.25 * v[j - 1][i][s] * v[j][i + 1][s], u[j][i][s] = v[j][i][s] + 1;
}

KERNEL void from_the_first_field(int n, Grid v) { EACH_FIELD v[j][i][s] = 0.5 * v[j][i][s] + 0.25 * v[j][i][0]; }

KERNEL void from_the_field_before(int n, double *restrict v) {
  EACH_FIELD v[(j * N + i) * S + s] += 0.25 * v[(j * N + i) * S + s + 1];
}

int main(void) {
  static double v[N][N][S], u[N][N][S], w[N * N], rate[S];
  bench_fill_f64(v, N * N * S, 1), bench_fill_f64(u, N * N * S, 1), bench_fill_f64(w, N * N, 0.1);
  bench_fill_f64(rate, S, 1);
  for (volatile int n = 3; n <= N; n += 8) {
    weighted(n, v, u, w, rate);
    from_the_row_above(n, v, u);
    from_the_first_field(n, v);
    from_the_field_before(n, &u[0][0][0]);
    bench_digest_f64("v", v, N * N * S), bench_digest_f64("u", u, N * N * S);
  }
}
