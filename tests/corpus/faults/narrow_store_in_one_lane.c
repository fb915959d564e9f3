// A wide mean is stored narrow, and the last vector of a row has one busy lane. The cells after it must stay.
// expect: new
#include "bench.h"

enum { PADDING = 7, ROWS = 2000 };

#define SMOOTHING(name, Narrow, Wide, COLUMNS)                                                                         \
  KERNEL void name(int rows, Narrow(*restrict mean)[COLUMNS + PADDING], const Narrow(*restrict cells)[COLUMNS]) {      \
    for (int j = 0; j < COLUMNS; j++)                                                                                  \
      for (int i = 1; i < rows; i++) mean[i][j] = ((Wide)mean[i - 1][j] * 7 + cells[i][j]) >> 3;                       \
  }                                                                                                                    \
  static void try_##name(int rows) {                                                                                   \
    static Narrow mean[ROWS][COLUMNS + PADDING], cells[ROWS][COLUMNS];                                                 \
    for (volatile int cell = 0; cell < ROWS * COLUMNS; cell++) cells[cell / COLUMNS][cell % COLUMNS] = cell % 101;     \
    memset(mean, 85, sizeof mean);                                                                                     \
    name(rows, mean, cells);                                                                                           \
    unsigned long hash = 0;                                                                                            \
    for (volatile unsigned byte = 0; byte < sizeof mean; byte++) hash = 31 * hash + ((unsigned char *)mean)[byte];     \
    printf(#name " %lx, padding %lx\n", hash, (long)mean[rows - 1][COLUMNS]);                                          \
  }

SMOOTHING(bytes_of_ints, uint8_t, int32_t, 33)
SMOOTHING(shorts_of_ints, int16_t, int32_t, 33)
SMOOTHING(bytes_of_longs, int8_t, int64_t, 17)
SMOOTHING(ints_of_longs, int32_t, int64_t, 33)

int main(int argc, char **argv) {
  int rows = bench_size(argc, argv, ROWS, ROWS);
  try_bytes_of_ints(rows), try_shorts_of_ints(rows), try_bytes_of_longs(rows), try_ints_of_longs(rows);
  return 0;
}
