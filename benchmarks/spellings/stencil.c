/* An even number of Jacobi sweeps over a square grid with a fixed border, as people write it in C. */
#include "spelling.h"

#include <assert.h>

KERNEL void variable_length(int n, int steps, double u[n][n], double v[n][n]) {
  for (int t = 0; t < steps; t += 2) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        v[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        u[i][j] = 0.25 * (v[i - 1][j] + v[i + 1][j] + v[i][j - 1] + v[i][j + 1]);
  }
}

#define FLAT(name, index)                                                                          \
  static void name##_sweep(index n, double *to, const double *from) {                              \
    for (index i = 1; i < n - 1; i++)                                                              \
      for (index j = 1; j < n - 1; j++)                                                            \
        to[i * n + j] = 0.25 * (from[(i - 1) * n + j] + from[(i + 1) * n + j] +                    \
                                from[i * n + j - 1] + from[i * n + j + 1]);                        \
  }                                                                                                \
  KERNEL void name(index n, index steps, double *u, double *v) {                                   \
    for (index t = 0; t < steps / 2; t++) {                                                        \
      name##_sweep(n, v, u);                                                                       \
      name##_sweep(n, u, v);                                                                       \
    }                                                                                              \
  }
FLAT(flat_int, int)
FLAT(flat_unsigned, unsigned)
FLAT(flat_size_t, size_t)

KERNEL void swapped_buffers(int n, int steps, double *u, double *v) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) {
        int at = i * n + j;
        v[at] = 0.25 * (u[at - n] + u[at + n] + u[at - 1] + u[at + 1]);
      }
    double *old = u;
    u = v, v = old;
  }
}

static void pointer_sweep(int n, int stride, double *to, const double *from) {
  for (int i = 1; i < n - 1; i++) {
    double *out = to + i * stride + 1;
    for (const double *p = from + i * stride + 1, *end = p + n - 2; p < end; p++)
      *out++ = 0.25 * (p[-stride] + p[stride] + p[-1] + p[1]);
  }
}

KERNEL void moving_pointers(int n, int stride, int steps, double *u, double *v) {
  for (; steps > 0; steps -= 2) {
    pointer_sweep(n, stride, v, u);
    pointer_sweep(n, stride, u, v);
  }
}

static void row_sweep(int n, double **to, double **from) {
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++)
      to[i][j] = 0.25 * (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]);
}

KERNEL void row_pointers(int n, int steps, double **u, double **v) {
  for (int t = 0; t < steps; t += 2) {
    row_sweep(n, v, u);
    row_sweep(n, u, v);
  }
}

static void conditional_sweep(int n, double *to, const double *from) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      if (i == 0 || j == 0 || i == n - 1 || j == n - 1)
        continue;
      to[i * n + j] = 0.25 * (from[(i - 1) * n + j] + from[(i + 1) * n + j] + from[i * n + j - 1] + from[i * n + j + 1]);
    }
}

KERNEL void border_test(int n, int steps, double *u, double *v) {
  for (int t = 0; t < steps; t += 2) {
    conditional_sweep(n, v, u);
    conditional_sweep(n, u, v);
  }
}

typedef struct {
  int size;
  double *cells;
} Grid;

static double *at(const Grid *grid, int i, int j) {
  assert(i < grid->size && j < grid->size);
  return &grid->cells[i * grid->size + j];
}

KERNEL void struct_with_assert(int steps, Grid *u, Grid *v) {
  for (int t = 0; t < steps; t += 2) {
    for (int i = 1; i < u->size - 1; i++)
      for (int j = 1; j < u->size - 1; j++)
        *at(v, i, j) = 0.25 * (*at(u, i - 1, j) + *at(u, i + 1, j) + *at(u, i, j - 1) + *at(u, i, j + 1));
    for (int i = 1; i < u->size - 1; i++)
      for (int j = 1; j < u->size - 1; j++)
        *at(u, i, j) = 0.25 * (*at(v, i - 1, j) + *at(v, i + 1, j) + *at(v, i, j - 1) + *at(v, i, j + 1));
  }
}

static int n;
static double *u, *v;
SUPPORT void reset(void) { spelling_fill(u, (size_t)n * n, 1), spelling_fill(v, (size_t)n * n, 1); }
SUPPORT void digest(void) { bench_digest_f64("u", u, (size_t)n * n); }

int main(int argc, char **argv) {
  n = bench_size(argc, argv, 53, 2800);
  int steps = bench_size(argc, argv, 10, 60);
  u = bench_alloc(sizeof *u * n * n), v = bench_alloc(sizeof *v * n * n);
  double **u_rows = spelling_rows(u, n, n), **v_rows = spelling_rows(v, n, n);

  SPELLING(variable_length, variable_length(n, steps, (void *)u, (void *)v))
  SPELLING(flat_int, flat_int(n, steps, u, v))
  SPELLING(flat_unsigned, flat_unsigned(n, steps, u, v))
  SPELLING(flat_size_t, flat_size_t(n, steps, u, v))
  SPELLING(swapped_buffers, swapped_buffers(n, steps, u, v))
  SPELLING(moving_pointers, moving_pointers(n, n, steps, u, v))
  SPELLING(row_pointers, row_pointers(n, steps, u_rows, v_rows))
  SPELLING(border_test, border_test(n, steps, u, v))
  SPELLING(struct_with_assert, struct_with_assert(steps, &(Grid){n, u}, &(Grid){n, v}))
  return 0;
}
