/* Calls whose effects are known from their bodies, beside twins that have effects or see the nest's. */
/* expect: new, expect: original */
#include "bench.h"
#include <math.h>

enum { N = 60 };
double gain = 2, total, c[N][N];
#define APART __attribute__((noinline))

APART static double rectify(double x) { return x > 0 ? x : x / 8; }
APART static double squash(double x) { return x / (1 + fabs(x)); }
APART static double scaled(double x) { return x * gain; }
APART static double peeking(double x) { return x + c[7][30]; }
APART static double counting(double x) { return total = total / 2 + x; }
APART static double remembering(double x) {
  static double last;
  double before = last;
  last = x;
  return before;
}

#define LAYER(name, activation, ...)                                                               \
  KERNEL void name(int n, double (*a)[N], double (*b)[N] __VA_OPT__(, ) __VA_ARGS__) {             \
    for (int i = 0; i < n; i++)                                                                    \
      for (int j = 0; j < n; j++) {                                                                \
        double sum = 0;                                                                            \
        for (int k = 0; k < n; k++) sum += a[i][k] * b[k][j];                                      \
        c[i][j] = activation(sum);                                                                 \
      }                                                                                            \
  }
LAYER(direct, rectify)
LAYER(with_global, scaled)
LAYER(with_own_output, peeking)
LAYER(with_effect, counting)
LAYER(indirect, f, double (*f)(double))

/* Too long for LLVM to inline twice. */
#define STEP(k) x = x * 0.5 + row[j] * (k + 0.25), y = y * 0.25 - x * other[j];
#define STEPS(k) STEP(k) STEP(k + 1) STEP(k + 2) STEP(k + 3) STEP(k + 4) STEP(k + 5)
void relax(double *cell, const double *row, const double *other, int j) {
  double x = *cell, y = 1;
  STEPS(0) STEPS(6) STEPS(12) STEPS(18) STEPS(24) STEPS(30)
  *cell = x + y;
}

KERNEL void by_columns(int n, double (*out)[N], double (*a)[N], double (*b)[N]) {
  for (int j = 0; j < n; j++)
    for (int i = 1; i < n; i++) relax(&out[i][j], a[i - 1], b[i], j);
}

KERNEL void by_kind(int n, double (*a)[N], double (*b)[N], const unsigned char *kind) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      switch (kind[j]) {
      case 0: c[i][j] += a[i][j];
      case 2: c[i][j] *= b[i][j]; break;
      case 5: continue;
      default: c[i][j] = -c[i][j];
      }
}

#define SHOW(call) (call, bench_digest_f64(#call, c[0], N * N))

int main(void) {
  double (*a)[N] = bench_alloc(sizeof c), (*b)[N] = bench_alloc(sizeof c);
  double (*volatile choices[])(double) = {rectify, squash, scaled, peeking, counting, remembering, cbrt};
  unsigned char kind[N];
  bench_fill_f64(a[0], N * N, 1);
  bench_fill_f64(b[0], N * N, 2);
  for (int i = 0; i < N; i++) kind[i] = i * 5 % 7;
  SHOW(direct(N, a, b));
  SHOW(with_global(N, a, b));
  SHOW(with_own_output(N, a, b));
  SHOW(with_effect(N, a, b));
  for (int i = 0; i < 7; i++) SHOW(indirect(N, a, b, choices[i]));
  SHOW(indirect(0, a, b, 0));
  SHOW(by_columns(N, c, a, b));
  SHOW(by_columns(N, c, (double (*)[N])&c[0][1], b));
  SHOW(by_kind(N, a, b, kind));
  bench_digest_f64("total", &total, 1);
  return 0;
}
