/* Normalized cross-correlation of a template at every position of a 16-bit image. */
#include "bench.h"

#include <math.h>

KERNEL void match(unsigned width, unsigned height, unsigned size, const int16_t *image,
                  const int16_t *pattern, float *score) {
  unsigned columns = width - size + 1;
  for (unsigned y = 0; y + size <= height; y++)
    for (unsigned x = 0; x < columns; x++) {
      float cross = 0, energy = 1;
      for (unsigned v = 0; v < size; v++)
        for (unsigned u = 0; u < size; u++) {
          float pixel = image[(y + v) * width + x + u];
          cross += pixel * pattern[v * size + u];
          energy += pixel * pixel;
        }
      score[y * columns + x] = cross / sqrtf(energy);
    }
}

int main(int argc, char **argv) {
  int width = bench_size(argc, argv, 61, 1280), height = bench_size(argc, argv, 45, 800);
  int size = bench_size(argc, argv, 7, 19);
  size_t count = (size_t)width * height;
  void *image = bench_alloc(2 * count), *pattern = bench_alloc(2 * size * size), *score = bench_alloc(4 * count);
  bench_fill_i16(image, count, 4096);
  bench_fill_i16(pattern, size * size, 4096);
  double start = bench_now();
  match(width, height, size, image, pattern, score);
  bench_report(start);
  bench_digest_f32("score", score, count);
  return 0;
}
