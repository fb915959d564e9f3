/* Long rows start their vectors where the stores are aligned. Every offset and length must still cover each cell
 * once, and the cells beside the rows not at all. */
/* expect: new, expect: gain */
#include "bench.h"

#define ADD_COLUMNS(type)                                                                                    \
  KERNEL void add_##type(int rows, int columns, long pitch, const type *a, type *b) {                        \
    for (int j = 0; j < columns; j++)                                                                        \
      for (int i = 0; i < rows; i++) b[i * pitch + j] += a[i * pitch + j];                                   \
  }
ADD_COLUMNS(double)
ADD_COLUMNS(float)

int main(void) {
  enum { ROWS = 40, PITCH = 1001, CELLS = ROWS * PITCH + 16 };
  static double a[CELLS], b[CELLS];
  static float c[CELLS], d[CELLS];
  bench_fill_f64(a, CELLS, 1), bench_fill_f32(c, CELLS, 1);
  for (volatile int shift = 0; shift < 9; shift++) {
    for (int columns = 190 + shift; columns < PITCH; columns += 193) {
      add_double(ROWS, columns, PITCH, a, b + shift);
      add_float(ROWS, columns, PITCH, c, d + shift);
    }
    bench_digest_f64("b", b, CELLS), bench_digest_f32("d", d, CELLS);
  }
}
