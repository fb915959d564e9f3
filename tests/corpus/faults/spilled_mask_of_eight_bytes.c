// Bytes share eight lanes with doubles, under a test, and their mask is kept in memory across a call.
// expect: new
#include "bench.h"
#include <math.h>

enum { SIZE = 203 };

KERNEL void decay(int n, const int8_t (*restrict is_open)[SIZE], int8_t (*restrict age)[SIZE],
                  double (*restrict level)[SIZE]) {
  for (int j = 0; j < n; j++)
    for (int i = 1; i < n; i++)
      if (is_open[j][i] >= 0) {
        level[i][j] = cbrt(level[i - 1][j] + 2);
        age[i][j] = age[i - 1][j] + (level[i][j] > 1.5);
      }
}

int main(int argc, char **argv) {
  static int8_t is_open[SIZE][SIZE], age[SIZE][SIZE];
  static double level[SIZE][SIZE];
  for (volatile int cell = 0; cell < SIZE * SIZE; cell++) is_open[cell / SIZE][cell % SIZE] = cell % 7 - 2;
  memset(age, 5, sizeof age), bench_fill_f64(*level, SIZE * SIZE, 1);
  decay(bench_size(argc, argv, SIZE, SIZE), is_open, age, level);
  unsigned long hash = 0;
  for (volatile int cell = 0; cell < SIZE * SIZE; cell++) hash = 31 * hash + age[cell / SIZE][cell % SIZE];
  printf("age %lx\n", hash);
  bench_digest_f64("level", *level, SIZE * SIZE);
  return 0;
}
