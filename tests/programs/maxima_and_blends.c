/* Greatest magnitudes with NaNs and zeros of both signs, and branches of which only one may read a cell. */
/* expect: new */
#include "bench.h"
#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

enum { N = 90 };

#define SWEEP(name, update)                                                                        \
  KERNEL double name(int n, double (*u)[N], double r) {                                            \
    for (int i = 1; i < n - 1; i++)                                                                \
      for (int j = 1; j < n - 1; j++) {                                                            \
        double d = (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) / 4 - u[i][j];          \
        u[i][j] += d;                                                                              \
        update;                                                                                    \
      }                                                                                            \
    return r;                                                                                      \
  }
SWEEP(ignores_nan, if (fabs(d) > r) r = fabs(d))
SWEEP(takes_nan, r = r > fabs(d) ? r : fabs(d))
SWEEP(by_library, r = fmax(r, fabs(d)))
SWEEP(with_signs, if (d >= r) r = d)

KERNEL void common_run(int n, int m, int t[][N], const char *a, const char *b) {
  for (int i = 1; i < n; i++)
    for (int j = 1; j < m; j++)
      if (a[i] == b[j]) t[i][j] = t[i - 1][j - 1] + 1;
      else t[i][j] = t[i - 1][j] > t[i][j - 1] ? t[i - 1][j] : t[i][j - 1];
}

KERNEL void knapsack(int n, int t[][N], const int *weight) {
  for (int i = 1; i < n; i++)
    for (int j = 0; j < N; j++)
      if (weight[j] > 0) t[i][j] = t[i - 1][j];
      else t[i][j] = t[i - 1][j - 1] + 3;
}

static void show(double r) {
  printf(isnan(r) ? "nan\n" : "%a\n", r);
}

int main(void) {
  double (*u)[N] = bench_alloc(8 * N * N);
  double (*volatile sweeps[])(int, double (*)[N], double) = {ignores_nan, takes_nan, by_library, with_signs};
  double starts[] = {0, -0.0, -1, NAN, 1e9};
  for (int sweep = 0; sweep < 4; sweep++)
    for (int data = 0; data < 3; data++)
      for (int start = 0; start < 5; start++) {
        if (sweep == 2 && start == 1) continue; /* fmax may give either zero. */
        bench_fill_f64(u[0], N * N, 5);
        if (data == 1) u[N - 4][N - 4] = NAN;
        for (int i = 0; data == 2 && i < N * N; i++) u[0][i] = i % 3 ? 0.0 : -0.0;
        show(sweeps[sweep](N, u, starts[start]));
        show(sweeps[sweep](2, u, starts[start]));
      }

  long page = sysconf(_SC_PAGESIZE);
  char *start = (char *)mmap(0, page + 4 * N * N, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(start, page, PROT_NONE);
  int (*t)[N] = (int (*)[N])(start + page), weight[N];
  char a[N], b[N];
  for (int i = 0; i < N; i++) a[i] = i * 7 % 5, b[i] = i * 3 % 4, weight[i] = i % 3 == 0;
  common_run(N, N, t, a, b);
  bench_digest_i32("common", t[0], N * N);
  knapsack(N, t, weight);
  bench_digest_i32("knapsack", t[0], N * N);
  return 0;
}
