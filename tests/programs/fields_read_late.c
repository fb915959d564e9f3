/* A record's fields that the source first reads in some later iteration. Where it never does, there is no record. */
/* expect: gain, expect: original */
#include "bench.h"

struct matrix {
  int rows, pitch;
  double *cells;
};
#define AT(m, i, j) (m)->cells[(i) * (m)->pitch + (j)]

KERNEL void substitute(int n, const struct matrix *a, struct matrix *b) {
  for (int k = 0; k < n; k++) /* must gain */
    for (int j = 0; j < k; j++)
      for (int i = 0; i < n; i++) AT(b, k, i) -= AT(a, k, j) * AT(b, j, i);
}

KERNEL void from_step(int n, int first, const struct matrix *a, double *b) {
  for (int t = 0; t < n; t++) /* must gain */
    for (int j = 0; j < n; j++) {
      double sum = 1;
      if (t > 0 && t >= first)
        for (int k = 0; k < n; k++) sum += AT(a, t, k) * AT(a, k, j);
      b[t * n + j] = sum;
    }
}

/* A store of the first iteration ends the loop. */
KERNEL void until_counted(const int *count, int n, const struct matrix *a, int *marks, double *b) {
  for (int t = 0; t < *count; t++)
    for (int j = 0; j < n; j++) {
      marks[j] = 0;
      for (int k = 0; k < t; k++) b[t * n + j] += AT(a, k, j);
    }
}

/* The exit comes before the first read. */
KERNEL void until_limit(int n, int limit, const struct matrix *a, double *b) {
  for (int t = 0; t < n; t++) {
    for (int j = 0; j < n; j++)
      for (int k = 0; k < t; k++) b[t * n + j] += AT(a, k, j);
    if (t >= limit) return;
  }
}

/* That no index wraps shows that the exit is not taken, but only once `first` has been read. */
struct window {
  unsigned first;
};

KERNEL void until_short(unsigned n, unsigned limit, const struct window *a, const double *x, double *b) {
  for (unsigned t = 0; t < n; t++) {
    for (unsigned j = 0; j < n; j++)
      for (unsigned k = 0; k < t; k++) b[t * 256l + j] += x[limit - n - a->first + k] * x[j + a->first];
    if (t >= limit) {
      puts("short");
      return;
    }
    for (unsigned j = 0; j < n; j++) b[t * 256l + j] *= 0.5;
  }
}

/* Only the first row has cells, and it reads no field. */
struct list {
  double *cells;
  long length;
};

KERNEL void over_lists(int n, const struct list *lists, const struct matrix *a, double *restrict b) {
  for (int t = 0; t < n; t++)
    for (long j = 0; j < lists[t].length; j++) {
      b[j] += lists[t].cells[j];
      for (int k = 0; k < t; k++) b[j] += AT(a, j, k);
    }
}

int main(void) {
  static const int sizes[] = {1, 2, 37, 201};
  for (int size = 0; size < 4; size++) {
    int n = sizes[size], *marks = malloc(n * sizeof *marks);
    double *cells = bench_alloc(16 * n * n), *out = cells + n * n;
    struct matrix a = {n, n, cells}, b = {n, n, out};
    struct list *lists = calloc(n, sizeof *lists);
#define SHOW(call) (bench_fill_f64(cells, 2 * n * n, 1), call, bench_digest_f64(#call, out, n *n))
    SHOW(substitute(n, n > 1 ? &a : 0, n > 1 ? &b : 0));
    SHOW(from_step(n, 1, n > 1 ? &a : 0, out)), SHOW(from_step(n, n, 0, out));
    SHOW(until_counted(&n, n, &a, marks, out)), SHOW((marks[n - 1] = n, until_counted(marks + n - 1, n, 0, marks, out)));
    SHOW(until_limit(n, n, &a, out)), SHOW(until_limit(n, 0, 0, out));
    SHOW(until_short(n, 0, 0, cells, out));
    lists[0] = (struct list){cells, n};
    SHOW(over_lists(n, lists, 0, out));
    free(cells), free(marks), free(lists);
  }
  return 0;
}
