/* Trap: there is no memory for scratch arrays. The result and errno stay the same.
 * expect: new
 * expect: original */
#include "bench.h"

#include <errno.h>

/* These replace glibc's allocation functions for the whole program. */
void *__libc_memalign(size_t alignment, size_t bytes);
static volatile int exhausted;

__attribute__((noinline, optnone)) void *aligned_alloc(size_t alignment, size_t bytes) {
  if (exhausted) {
    errno = ENOMEM;
    return NULL;
  }
  return __libc_memalign(alignment, bytes);
}

__attribute__((noinline, optnone)) void *malloc(size_t bytes) { return aligned_alloc(16, bytes); }

__attribute__((noinline, optnone)) int posix_memalign(void **result, size_t alignment, size_t bytes) {
  *result = aligned_alloc(alignment, bytes);
  return *result ? 0 : ENOMEM;
}

KERNEL void product(int n, double *C, const double *A, const double *B) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += A[i * n + k] * B[j * n + k];
      C[i * n + j] += 0.5 * sum;
    }
}

SUPPORT void run(const char *name, int without_memory) {
  enum { N = 200 };
  static double A[N * N], B[N * N], C[N * N];
  bench_fill_f64(A, N * N, 1), bench_fill_f64(B, N * N, 1), bench_fill_f64(C, N * N, 1);
  errno = EDOM;
  exhausted = without_memory;
  product(N, C, A, B);
  exhausted = 0;
  printf("errno=%d\n", errno);
  bench_digest_f64(name, C, N * N);
}

int main(void) {
  run("with_memory", 0);
  run("without_memory", 1);
  run("with_memory_again", 0);
  return 0;
}
