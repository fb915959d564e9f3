/* A product that skips zero factors never touches the rows that only such factors meet. Here those
 * rows cannot be touched at all, and a skipped factor would turn an infinity into a NaN. */
/* expect: new */
#include "bench.h"
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

KERNEL void product(int rows, int depth, int columns, long pitch, const double *a, const double *b, double *c) {
  for (int k = 0; k < depth; k++)
    for (int i = 0; i < rows; i++) {
      double factor = a[i * depth + k];
      if (factor != 0)
        for (int j = 0; j < columns; j++) c[i * pitch + j] += factor * b[k * pitch + j];
    }
}

int main(void) {
  enum { ROWS = 45, DEPTH = 110, COLUMNS = 77 };
  long page = sysconf(_SC_PAGESIZE), pitch = page / 8;
  double *a = bench_alloc(8 * ROWS * DEPTH);
  double *b = mmap(0, (DEPTH + ROWS) * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  double *c = b + DEPTH * pitch;
  bench_fill_f64(a, ROWS * DEPTH, 1);
  bench_fill_f64(b, (DEPTH + ROWS) * pitch, 1);
  for (int i = 0; i < ROWS; i++)
    for (int k = 0; k < DEPTH; k++)
      if (i % 11 == 0 || k % 13 == 5 || (i + 3 * k) % 17 == 0 || (i == 20 && k < 100)) a[i * DEPTH + k] = 0;
  b[2 * pitch + 3] = INFINITY;
  for (int i = 0; i < ROWS; i += 11) mprotect(c + i * pitch, page, PROT_NONE);
  for (int k = 5; k < DEPTH; k += 13) mprotect(b + k * pitch, page, PROT_NONE);
  product(ROWS, DEPTH, COLUMNS, pitch, a, b, c);
  mprotect(c, ROWS * page, PROT_READ);
  for (int i = 0; i < ROWS; i++) bench_digest_f64("row", c + i * pitch, COLUMNS + 1);
  /* Without a zero, or with a single one, whole blocks run from copies. */
  mprotect(b, (DEPTH + ROWS) * page, PROT_READ | PROT_WRITE);
  for (int zeros = 0; zeros < 2; zeros++) {
    bench_fill_f64(a, ROWS * DEPTH, 1), bench_fill_f64(c, ROWS * pitch, 1);
    if (zeros) a[(ROWS - 1) * DEPTH + 2] = 0;
    product(ROWS, DEPTH, COLUMNS, pitch, a, b, c);
    bench_digest_f64("dense", c, ROWS * pitch);
  }
  free(a);
  return 0;
}
