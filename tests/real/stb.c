/* Encodes, decodes, resizes and block-compresses a synthetic image with stb. */
#include "stb_dxt.h"
#include "stb_image.h"
#include "stb_image_resize.h"
#include "stb_image_write.h"
#include "stb_perlin.h"

#include "bench.h"

#include <assert.h>

enum { W = 301, H = 203, MAX_BYTES = 4 * W * H };
static unsigned char image[MAX_BYTES], file[4 * MAX_BYTES], scaled[4 * MAX_BYTES];
static int file_size;

static void append(void *unused, void *data, int size) {
  memcpy(file + file_size, data, size);
  file_size += size;
}

/* Reads back the file that was just written, with each number of channels. */
static void decode(const char *format, int channels, int lossless) {
  bench_digest_u8(format, file, file_size);
  for (int wanted = 1; wanted <= 4; wanted++) {
    int w, h, stored;
    unsigned char *pixels = stbi_load_from_memory(file, file_size, &w, &h, &stored, wanted);
    assert(pixels && w == W && h == H);
    assert(!lossless || wanted != channels || memcmp(pixels, image, W * H * channels) == 0);
    bench_digest_u8("decoded", pixels, W * H * wanted);
    stbi_image_free(pixels);
  }
  file_size = 0;
}

int main(void) {
  for (int channels = 1; channels <= 4; channels++) {
    for (int i = 0; i < W * H * channels; i++) {
      float x = i / channels % W / 40.0f, y = i / channels / W / 40.0f;
      image[i] = 128 + 60 * stb_perlin_fbm_noise3(x, y, i % channels + 0.5f, 2, 0.5f, 4);
    }
    stbi_write_png_to_func(append, 0, W, H, channels, image, 0);
    decode("png", channels, 1);
    stbi_write_tga_to_func(append, 0, W, H, channels, image);
    decode("tga", channels, 1);
    stbi_write_bmp_to_func(append, 0, W, H, channels, image);
    decode("bmp", channels, 0);
    stbi_write_jpg_to_func(append, 0, W, H, channels, image, 60 + 10 * channels);
    decode("jpg", channels, 0);

    stbir_resize_uint8(image, W, H, 0, scaled, 450, 333, 0, channels);
    bench_digest_u8("larger", scaled, 450 * 333 * channels);
    stbir_resize_uint8_srgb(image, W, H, 0, scaled, 97, 64, 0, channels, -1, 0);
    bench_digest_u8("smaller", scaled, 97 * 64 * channels);
  }
  for (int block = 0; block < MAX_BYTES / 64; block++)
    stb_compress_dxt_block(scaled + 16 * block, image + 64 * block, 1, STB_DXT_HIGHQUAL);
  bench_digest_u8("dxt", scaled, MAX_BYTES / 64 * 16);
  return 0;
}
