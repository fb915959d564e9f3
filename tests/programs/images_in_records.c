/* Bytes and integers behind a record's pointers, whose stores might change the record. Some of them do. */
/* expect: new, expect: original */
/* expect: gain */
/* expect remark: read its sizes and pointers once */
#include "bench.h"

enum { SIDE = 70, CELLS = SIDE * SIDE };

struct image {
  unsigned char *pixels;
  int *counts, width, height;
};

KERNEL void brighten(struct image *to, struct image *from) {
  for (int y = 0; y < to->height; y++)
    for (int x = 0; x < to->width; x++) to->pixels[y * to->width + x] = from->pixels[y * from->width + x] / 2 + 9;
}

KERNEL void invert(struct image *own) {
  for (int i = 0; i < own->width * own->height; i++) own->pixels[i] = 255 - own->pixels[i];
}

KERNEL void halve(struct image *own) {
  for (int i = 0; i < own->width; i++) own->counts[i] /= 2;
}

KERNEL void darken(int width, int height, unsigned char **rows, const unsigned char *mask) {
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++) rows[y][x] &= mask[x];
}

SUPPORT void show(const char *name, const unsigned char *bytes, int count) {
  uint32_t hash = 0;
  for (int i = 0; i < count; i++) hash = 31 * hash + bytes[i];
  printf("%s %u\n", name, hash);
}

int main(void) {
  static _Alignas(8) unsigned char bytes[3 * CELLS];
  for (int i = 0; i < 3 * CELLS; i++) bytes[i] = i * 7;
  for (int gap = CELLS - 1; gap <= CELLS; gap++) {
    struct image low = {bytes, 0, SIDE, SIDE}, high = {bytes + gap, 0, SIDE, SIDE};
    brighten(&high, &low), invert(&high), brighten(&low, &low);
    show("images", bytes, 3 * CELLS);
  }

  /* The first time, its width is one of its own counts, so the loop shortens itself. */
  int *counts = malloc(CELLS * sizeof(int));
  for (int at = 1000; at <= 4000; at += 3000) {
    for (int i = 0; i < CELLS; i++) counts[i] = i;
    struct image *own = (struct image *)(counts + at);

    *own = (struct image){0, at == 1000 ? &own->width : counts, 3000, 1};
    halve(own);
    printf("width %d\n", own->width);
    show("counts", (unsigned char *)(counts + at + 4), (CELLS - at - 4) * sizeof(int));
    show("counts", (unsigned char *)counts, at * sizeof(int));
  }

  /* The second time, the first row starts at the pointer to the second, and moves that by a byte. */
  static unsigned char mask[CELLS];
  for (int i = 0; i < CELLS; i++) mask[i] = i == 0 || i > 8 ? 0xfe : 0xff;
  unsigned char *first = malloc(3 * CELLS), **rows = (unsigned char **)(first + CELLS + 4);
  for (int holds_table = 0; holds_table <= 1; holds_table++) {
    for (int i = 0; i < 3 * CELLS; i++) first[i] = i * 5;
    rows[0] = holds_table ? (unsigned char *)&rows[1] : first, rows[1] = first + 2 * CELLS + 101;
    darken(CELLS - 200, 2, rows, mask);
    show("first", first, CELLS), show("last", first + 2 * CELLS, CELLS);
  }
  return 0;
}
