// Trap: an array that lives for one iteration cannot be allocated, and the source notices.
// expect: new
// expect: original
#include "bench.h"

#include <new>

KERNEL void flip(int n, long room, const double *a, double *b) {
  for (int i = 0; i < n; i++) {
    double *column = new double[room];
    for (int j = 0; j < n; j++) column[j] = a[j * n + i];
    for (int j = 0; j < n; j++) b[j * n + i] = column[n - 1 - j];
    delete[] column;
  }
}

int main() {
  static double a[64 * 64], b[64 * 64];
  static volatile long rooms[] = {-1, 1L << 58, 64};
  bench_fill_f64(a, 64 * 64, 1);
  for (long room : rooms) {
    try {
      flip(64, room, a, b);
    } catch (const std::bad_alloc &) {
      puts("bad_alloc");
    }
    bench_digest_f64("b", b, 64 * 64);
  }
}
