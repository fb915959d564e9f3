/* Trap: inlined, the product of two constant fields could be folded, and no longer fused with its sum. */
/* expect remark: loop order i1, i0 */
/* expect: new */
#include "bench.h"

static const struct Factors {
  double first, second;
} factors = {0.1, 0.7};

#define FOUR(statement) statement statement statement statement

void column(int n, int i, const double *x, double *y, const struct Factors *by);

KERNEL void columns(int n, const double *x, double *y) {
  for (int i = 0; i < n; i++) column(n, i, x, y, &factors);
}

/* Too long for LLVM's inliner, and not yet optimized when its caller is. */
void column(int n, int i, const double *restrict x, double *restrict y, const struct Factors *restrict by) {
  for (int j = 0; j < n; j++) {
    double term = x[j * n + i], sum = term;
    FOUR(FOUR(FOUR(sum = sum * 0.999 + term;)))
    y[j * n + i] = by->first * by->second + sum;
  }
}

int main(void) {
  static double x[64 * 64], y[64 * 64];
  for (int i = 0; i < 64 * 64; i++) x[i] = -0.0011;
  for (volatile int n = 2; n <= 64; n += 62) {
    columns(n, x, y);
    bench_digest_f64("y", y, 64 * 64);
  }
  return 0;
}
