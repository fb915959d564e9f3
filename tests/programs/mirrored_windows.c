/* A clamped window whose hop and dilation are known only at run time, and may be negative. Where the image is also
 * the result, the guard must see that the clamped reads reach it. */
/* expect: new, expect: gain, expect: original */
#include "bench.h"

static inline int cut(int value, int last) { return value <= 0 ? 0 : value >= last ? last : value; }

KERNEL void correlate(int width, int height, int side, int hop, int dilation, int start, const float *window,
                      const float *image, float *result) {
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++) {
      float sum = 0;
      for (int v = 0; v < side; v++)
        for (int u = 0; u < side; u++) {
          int row = cut(start + hop * y + dilation * (v - side / 2), height - 1);
          int column = cut(start + hop * x + dilation * (u - side / 2), width - 1);
          sum += window[v * side + u] * image[row * width + column];
        }
      result[y * width + x] = sum;
    }
}

int main(void) {
  enum { WIDTH = 83, HEIGHT = 70, CELLS = WIDTH * HEIGHT };
  static float window[49], cells[3 * CELLS];
  static const int shifts[] = {CELLS, -CELLS, 1 - CELLS, CELLS - 1};
  bench_fill_f32(window, 49, 0.04);
  for (volatile int hop = -2; hop <= 2; hop++)
    for (volatile int dilation = -1; dilation <= 2; dilation++)
      for (int place = 0; place < 4; place++) {
        bench_fill_f32(cells, 3 * CELLS, 1);
        correlate(WIDTH, HEIGHT, 7, hop, dilation, hop < 0 ? 60 : -4, window, cells + CELLS,
                  cells + CELLS + shifts[place]);
        bench_digest_f32("cells", cells, 3 * CELLS);
      }
}
