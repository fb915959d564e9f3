/* Runs the spellings of a kernel. Usage: PROGRAM [small|large] [SPELLING].
 * All spellings of one kernel, in C and in C++, print the same result. */
#include "bench.h"

/* Expects `argc`, `argv`, `reset()` and `digest()` in scope. */
#define SPELLING(name, ...)                                                                        \
  if (argc < 3 || strcmp(argv[2], #name) == 0) {                                                   \
    reset();                                                                                       \
    double start = bench_now();                                                                    \
    __VA_ARGS__;                                                                                   \
    bench_report(start);                                                                           \
    digest();                                                                                      \
  }

/* The same data on every call. */
SUPPORT void spelling_fill(double *data, size_t count, unsigned seed) {
  for (size_t i = 0; i < count; i++)
    data[i] = (double)((i + seed) * 2654435761u % 1000003) / 1000003;
}

SUPPORT double **spelling_rows(double *data, int rows, int columns) {
  double **table = (double **)bench_alloc(rows * sizeof *table);
  for (int i = 0; i < rows; i++)
    table[i] = data + (size_t)i * columns;
  return table;
}
