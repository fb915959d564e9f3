/* Compresses and restores text with every strategy of zstd, and trains a dictionary. */
#include "zdict.h"
#include "zstd.h"

#include "bench.h"

#include <assert.h>

enum { SIZE = 1 << 20, SAMPLES = 512 };
static char text[SIZE], packed[2 * SIZE], restored[SIZE], dictionary[1 << 13];

/* Skewed letters with repeats at many distances. */
static void make_text(void) {
  for (size_t i = 0; i < SIZE;) {
    size_t distance = bench_random() * bench_random() * i, length = 3 + bench_random() * 40;
    int repeat = distance > 0 && bench_random() < 0.6;
    for (; length > 0 && i < SIZE; length--, i++)
      text[i] = repeat ? text[i - distance] : 'a' + (int)(bench_random() * bench_random() * 26);
  }
}

static void round_trip(int level, size_t dictionary_size) {
  ZSTD_CCtx *compressor = ZSTD_createCCtx();
  ZSTD_DCtx *decompressor = ZSTD_createDCtx();
  size_t size = ZSTD_compress_usingDict(compressor, packed, sizeof packed, text, SIZE, dictionary,
                                        dictionary_size, level);
  assert(!ZSTD_isError(size));
  bench_digest_u8("packed", packed, size);
  memset(restored, 0, SIZE);
  size = ZSTD_decompress_usingDict(decompressor, restored, SIZE, packed, size, dictionary,
                                   dictionary_size);
  assert(size == SIZE && memcmp(text, restored, SIZE) == 0);
  ZSTD_freeCCtx(compressor);
  ZSTD_freeDCtx(decompressor);
}

int main(void) {
  make_text();
  for (int level = -1; level <= 19; level++)
    round_trip(level, 0);

  size_t sizes[SAMPLES];
  for (int i = 0; i < SAMPLES; i++)
    sizes[i] = SIZE / SAMPLES;
  size_t size = ZDICT_trainFromBuffer(dictionary, sizeof dictionary, text, sizes, SAMPLES);
  assert(!ZDICT_isError(size));
  bench_digest_u8("dictionary", dictionary, size);
  round_trip(5, size);
  return 0;
}
