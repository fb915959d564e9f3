/* Trap: a run-time step is zero or negative, so iterations meet or run backwards through memory.
 * expect: new */
#include "bench.h"

enum { N = 39, ROOM = 8 * N };

KERNEL void matvec_transposed(int n, const double *A, const double *x, int incx, double *y, int incy) {
  for (int j = 0, jy = 0; j < n; j++, jy += incy)
    for (int i = 0, ix = 0; i < n; i++, ix += incx)
      y[jy] += A[i * n + j] * x[ix];
}

SUPPORT void run(const char *name, int incx, int incy, int in_place) {
  static double A[N * N], x[ROOM], y[ROOM];
  bench_fill_f64(A, N * N, 0.1), bench_fill_f64(x, ROOM, 1), bench_fill_f64(y, ROOM, 1);
  matvec_transposed(N, A, (in_place ? y + 1 : x) + ROOM / 2, incx, y + ROOM / 2, incy);
  bench_digest_f64(name, y, ROOM);
}

int main(void) {
  for (int incx = -1; incx <= 2; incx++)
    for (int incy = -2; incy <= 2; incy++) {
      run("apart", incx, incy, 0);
      run("in_place", incx, incy, 1);
    }
  return 0;
}
