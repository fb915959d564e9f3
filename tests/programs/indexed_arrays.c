/* Arrays that are reached through indices overlap only for some of those. Other indices lie before a
 * page that cannot be read, and the source stops in time.
 * expect: new
 * expect: original */
#include "bench.h"
#include <sys/mman.h>
#include <unistd.h>

enum { N = 45, ROOM = 4 * N * N };

KERNEL void picked_rows(int n, const int *pick, const double *a, const double *b, double *c) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      for (long k = 0; k < n; k++) c[i * n + j] += a[pick[i] * (long)n + k] * b[k * n + j];
}

KERNEL void springs(int n, const unsigned *ends, const double *at, double *pull) {
  for (long e = 0; e < n; e++) {
    double gap = at[ends[2 * e]] - at[ends[2 * e + 1]], force = gap / (1 + gap * gap);
    pull[ends[2 * e]] -= force, pull[ends[2 * e + 1]] += force;
    for (long c = 1; c < n; c++) pull[ends[2 * e] + c] += at[c] * force;
  }
}

KERNEL void some_rows(int n, const char *is_wanted, const int *pick, const double *a, double *c) {
  for (long i = 0; i < n; i++)
    if (is_wanted[i])
      for (long j = 0; j < n; j++) c[j * n + i] += a[pick[i] * (long)n + j];
}

KERNEL void until_cleared(const long *n, const long *pick, long *cells) {
  for (long i = 0; i < *n; i++)
    for (long j = 0; j < 40; j++) cells[pick[i] + j] = 0;
}

int main(void) {
  static double all[ROOM], b[N * N];
  static int pick[2 * N];
  for (int stray = -N - 2; stray < 2 * N + 2; stray += stray % N ? 1 : N - 1) {
    bench_fill_f64(all, ROOM, 1), bench_fill_f64(b, N * N, 0.1);
    for (int i = 0; i < N; i++) pick[i] = -(i * 7 % N) - 1;
    pick[stray & 1 ? N - 1 : 17] = stray < -N ? -N : stray;
    picked_rows(N, pick, all + N * N, b, all + N * N);
    bench_digest_f64("rows", all, ROOM);
  }
  for (int shift = 0; shift < 4 * N; shift += N / 2) {
    bench_fill_f64(all, ROOM, 1);
    for (int i = 0; i < 2 * N; i++) pick[i] = i * 11 % N;
    springs(N, (unsigned *)pick, all + shift, all);
    bench_digest_f64("springs", all, ROOM);
  }

  long page = sysconf(_SC_PAGESIZE);
  char *end = (char *)mmap(0, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + page;
  mprotect(end, page, PROT_NONE);
  static char is_wanted[N] = {1, 0, 1};
  some_rows(N, is_wanted, (int *)end - 3, b, all);
  bench_digest_f64("some", all, ROOM);

  static long cells[200] = {[150] = N};
  long *few = (long *)end - 2;
  few[0] = 3, few[1] = 140;
  until_cleared(cells + 150, few, cells);
  printf("%ld\n", cells[150]);
  return 0;
}
