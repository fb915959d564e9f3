/* Gray-Scott reaction and diffusion on a torus, with an array of structs and swapped buffers. */
#include "bench.h"

typedef struct {
  float u, v;
} Cell;

KERNEL Cell *simulate(int nx, int ny, int steps, Cell *now, Cell *next) {
  for (int t = 0; t < steps; t++) {
    for (int y = 0; y < ny; y++)
      for (int x = 0; x < nx; x++) {
        Cell c = now[y * nx + x];
        Cell west = now[y * nx + (x + nx - 1) % nx], east = now[y * nx + (x + 1) % nx];
        Cell south = now[(y + ny - 1) % ny * nx + x], north = now[(y + 1) % ny * nx + x];
        float reaction = c.u * c.v * c.v;
        next[y * nx + x].u = c.u + 0.16f * (west.u + east.u + south.u + north.u - 4 * c.u) - reaction + 0.035f * (1 - c.u);
        next[y * nx + x].v = c.v + 0.08f * (west.v + east.v + south.v + north.v - 4 * c.v) + reaction - 0.095f * c.v;
      }
    Cell *old = now;
    now = next, next = old;
  }
  return now;
}

int main(int argc, char **argv) {
  int nx = bench_size(argc, argv, 47, 900), ny = bench_size(argc, argv, 33, 700);
  size_t count = 2 * (size_t)nx * ny;
  Cell *a = bench_alloc(4 * count), *b = bench_alloc(4 * count);
  bench_fill_f32(a, count, 0.6);
  double start = bench_now();
  Cell *result = simulate(nx, ny, bench_size(argc, argv, 5, 120), a, b);
  bench_report(start);
  bench_digest_f32("cells", result, count);
  return 0;
}
