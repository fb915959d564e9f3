// Erosion and then dilation of a gray image, with clamped borders and an image class.
#include "bench.h"

#include <algorithm>
#include <vector>

struct Image {
  int width, height;
  std::vector<uint8_t> pixels;

  Image(int width, int height) : width(width), height(height), pixels(width * height) {}
  uint8_t &operator()(int x, int y) { return pixels[y * width + x]; }
  uint8_t clamped(int x, int y) const {
    return pixels[std::clamp(y, 0, height - 1) * width + std::clamp(x, 0, width - 1)];
  }
};

template <class Choose> void filter(const Image &in, Image &out, int radius, Choose choose) {
  for (int y = 0; y < in.height; y++)
    for (int x = 0; x < in.width; x++) {
      uint8_t best = in.clamped(x, y);
      for (int dy = -radius; dy <= radius; dy++)
        for (int dx = -radius; dx <= radius; dx++)
          best = choose(best, in.clamped(x + dx, y + dy));
      out(x, y) = best;
    }
}

KERNEL void opening(Image &image, Image &scratch, int radius) {
  filter(image, scratch, radius, [](uint8_t a, uint8_t b) { return std::min(a, b); });
  filter(scratch, image, radius, [](uint8_t a, uint8_t b) { return std::max(a, b); });
}

int main(int argc, char **argv) {
  int width = bench_size(argc, argv, 67, 1920), height = bench_size(argc, argv, 39, 1080);
  Image image(width, height), scratch(width, height);
  bench_fill_u8(image.pixels.data(), image.pixels.size(), 256);
  double start = bench_now();
  opening(image, scratch, bench_size(argc, argv, 2, 4));
  bench_report(start);
  bench_digest_u8("image", image.pixels.data(), image.pixels.size());
}
