/* Sums along rows, whose last group fills only some lanes. The matrix lies against pages that cannot be touched,
 * and is walked upward and downward. Rows that a test leaves out cannot be touched either. */
/* expect: new, expect: gain */
#include "bench.h"
#include <sys/mman.h>

enum { PAGE_CELLS = 1 << 14, ROWS = 43, COLUMNS = 200 };

KERNEL void upward(long n, long m, const float *a, const float *x, float *y) {
  for (long i = 0; i < n; i++) {
    float sum = 0;
    for (long j = 0; j < m; j++) sum += a[i * m + j] * x[j];
    y[i] = sum;
  }
}

KERNEL void downward(long n, long m, const float *a, const float *x, float *y) {
  for (long i = 0; i < n; i++) {
    float sum = 0;
    for (long j = 0; j < m; j++) sum += a[(n - 1 - i) * m + j] * x[j];
    y[i] = sum;
  }
}

KERNEL void chosen(long n, long m, float a[][PAGE_CELLS], const int *is_chosen, float *y) {
  for (long i = 0; i < n; i++) {
    float level = 1;
    for (long j = 0; j < m; j++) {
      level = 1 / (level + 2);
      if (is_chosen[i] > level) level += a[i][j];
    }
    y[i] = level;
  }
}

int main(void) {
  static float x[COLUMNS], y[ROWS];
  static int is_chosen[ROWS];
  size_t page = sizeof(float[PAGE_CELLS]);
  float(*pages)[PAGE_CELLS] = mmap(0, (ROWS + 2) * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) abort();
  pages++;
  for (int i = 0; i < ROWS; i += 2) {
    if (mprotect(pages[i], page, PROT_READ | PROT_WRITE)) abort();
    bench_fill_f32(pages[i], PAGE_CELLS, i + 1);
    is_chosen[i] = 1;
  }
  bench_fill_f32(x, COLUMNS, 1);
  for (int n = 32; n <= ROWS; n++) {
    upward(n, COLUMNS, pages[1] - n * COLUMNS, x, y);
    bench_digest_f32("upward", y, ROWS);
    downward(n, COLUMNS, pages[0], x, y);
    bench_digest_f32("downward", y, ROWS);
    chosen(n, COLUMNS, pages, is_chosen, y);
    bench_digest_f32("chosen", y, ROWS);
  }
  return 0;
}
