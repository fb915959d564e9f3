/* Line solves whose helpers stand before their callers. The last group of lanes is short, the grid ends at a page
   that cannot be read, and the work array is read afterwards. */
/* expect: new, expect: original, expect: gain */
/* expect remark: each lane runs the whole body */
#include "bench.h"
#include <sys/mman.h>
#include <unistd.h>

enum { S = 4, LONGEST = 12 };
double block[LONGEST][S][S];

/* Too long for LLVM's inliner. */
void eliminate(double m[S][S], double before[S][S], double y[S]) {
#pragma unroll
  for (int p = 0; p < S; p++) {
    double scale = 1 / (m[p][p] + 4 - 0.1 * before[p][p]);
#pragma unroll
    for (int a = 0; a < S; a++) {
      double f = scale * m[a][p];
#pragma unroll
      for (int b = 0; b < S; b++) m[a][b] -= f * before[p][b];
      y[a] -= f * y[p];
    }
  }
}

#define SOLVE(name, cell, weight)                                                                                     \
  KERNEL void name(int lines, int length, double (*restrict grid)[S], double *restrict side) {                         \
    for (int line = 0; line < lines; line++) {                                                                         \
      for (int i = 0; i < length; i++)                                                                                 \
        _Pragma("unroll") for (int a = 0; a < S; a++) _Pragma("unroll") for (int b = 0; b < S; b++)                    \
          block[i][a][b] = grid[cell][a] * grid[cell][b] + (weight);                                                   \
      for (int i = 1; i < length; i++) eliminate(block[i], block[i - 1], grid[cell]);                                  \
      for (int i = 0; i < length; i++) side[i * lines + line] += block[i][1][2];                                       \
    }                                                                                                                  \
  }

SOLVE(along_rows, line * length + i, 0.01 * line)
SOLVE(along_columns, i * lines + line, side[i * lines + line])

static double *before_a_hole(long count) {
  long page = sysconf(_SC_PAGESIZE), bytes = (8 * count / page + 1) * page;
  char *start = mmap(0, bytes + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED || mprotect(start + bytes, page, PROT_NONE)) abort();
  bench_fill_f64((double *)(start + bytes) - count, count, 1);
  return (double *)(start + bytes) - count;
}

int main(void) {
  for (volatile int lines = 1; lines < 2000; lines += lines < 60 ? 3 : 900)
    for (volatile int length = 1; length <= LONGEST; length += 5) {
      double *grid = before_a_hole(S * lines * length), *side = before_a_hole(lines * length);
      along_rows(lines, length, (void *)grid, side);
      bench_digest_f64("block", block, LONGEST * S * S);
      along_columns(lines, length, (void *)grid, side);
      bench_digest_f64("grid", grid, S * lines * length);
      bench_digest_f64("side", side, lines * length);
    }
}
