/* Small tables, indexed by a difference of pixels and by a remainder. They end where the greatest index does. */
/* expect: new, expect: gain, expect: original */
#include "bench.h"

KERNEL void smooth(int w, int h, int r, const float *likeness, const unsigned char *in, float *out) {
  for (int y = r; y < h - r; y++)
    for (int x = r; x < w - r; x++) {
      float sum = 0, weights = 0;
      for (int v = -r; v <= r; v++)
        for (int u = -r; u <= r; u++) {
          int pixel = in[(y + v) * w + x + u];
          float weight = likeness[abs(pixel - in[y * w + x])];
          sum += weight * pixel, weights += weight;
        }
      out[y * w + x] = sum / weights;
    }
}

KERNEL void spectrum(unsigned n, const float *wave, const float *x, float *out) {
  for (unsigned k = 0; k < n; k++) {
    float sum = 0;
    for (unsigned t = 0; t < n; t++) sum += x[t] * wave[k * t % n];
    out[k] = sum;
  }
}

int main(void) {
  enum { N = 70 };
  static float cells[256 + N * N], x[N];
  static unsigned char pixels[N * N];
  bench_fill_f32(cells, 256 + N * N, 1), bench_fill_f32(x, N, 1);
  for (int i = 0; i < N * N; i++) pixels[i] = i % 5 ? 255 * bench_random() : i % 2 * 255;
  volatile int r = 2;
  /* The first result lies just beyond the table, and then on its last cell. */
  for (volatile int overlap = 0; overlap < 2; overlap++) {
    smooth(N - overlap, N, r, cells, pixels, cells + 256 - overlap - 2 * (N - overlap) - 2);
    spectrum(N - overlap, cells, x, cells + N - 2 * overlap);
    bench_digest_f32("cells", cells, 256 + N * N);
  }
}
