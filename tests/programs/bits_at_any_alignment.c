/* Under fast-math flags a vector may divide by a reciprocal, where a single cell divides exactly. Which cells go singly
 * must then not depend on their addresses. */
/* compare-flags: -ffast-math */
/* expect: new */
#include "bench.h"

enum { ROWS = 8, COLUMNS = 4000, CELLS = ROWS * COLUMNS };

KERNEL void divide(int rows, int columns, const float *a, const float *b, float *c) {
  for (long j = 0; j < columns; j++)
    for (long i = 0; i < rows; i++) c[i * columns + j] = a[i * columns + j] / b[i * columns + j];
}

int main(void) {
  static float a[CELLS], b[CELLS], first[CELLS], other[CELLS + 16];
  volatile int rows = ROWS, columns = COLUMNS;
  for (int i = 0; i < CELLS; i++) a[i] = 1 + i % 97, b[i] = 3 + i % 89;
  divide(rows, columns, a, b, first);
  for (int shift = 0; shift < 16; shift++) {
    divide(rows, columns, a, b, other + shift);
    printf("shift %d: %s\n", shift, memcmp(first, other + shift, sizeof first) ? "other bits" : "same bits");
  }
}
