/* The guard scans tables of rows. Each table here is shorter than the loop's bounds say, and ends at a page
 * that cannot be read; the source stops before it gets there. */
/* expect: new, expect: original */
#include "bench.h"
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
  int rows, columns;
  int **cells;
} Table;

typedef struct {
  double *cells;
  long length;
} Row;

KERNEL void fill(Table *table, int value) {
  for (int i = 0; i < table->rows; i++)
    for (int j = 0; j < table->columns; j++) table->cells[i][j] = value;
}

KERNEL void add_downward(long first, long last, long columns, const Row *rows, double *totals) {
  for (long i = last; i >= first; i--)
    for (long j = 0; j < columns; j++) {
      if (j >= rows[i].length) return;
      totals[j] += rows[i].cells[j];
    }
}

int main(void) {
  long page = sysconf(_SC_PAGESIZE);
  char *start = (char *)mmap(0, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + page;
  mprotect(start, page, PROT_READ | PROT_WRITE);

  int *cells = bench_alloc(4 * 40), **table = (int **)(start + page) - 4;
  for (int i = 0; i < 4; i++) table[i] = cells + 10 * i;
  Table whole = {4, 10, table}, shrinking = {5000, 1, table};
  fill(&whole, 7);
  table[2] = &shrinking.rows;
  fill(&shrinking, 3);
  bench_digest_i32("cells", cells, 40);

  Row *rows = (Row *)start;
  double *data = bench_alloc(8 * 200), *totals = bench_alloc(8 * 20);
  bench_fill_f64(data, 200, 1);
  for (int i = 0; i < 10; i++) rows[i] = (Row){data + 20 * i, 20};
  add_downward(0, 9, 20, rows, totals);
  rows[2].length = 5;
  add_downward(-100, 9, 20, rows, totals);
  bench_digest_f64("totals", totals, 20);
  return 0;
}
