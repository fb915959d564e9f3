/* The time of one call of a kernel, at any size. Usage: sweep KERNEL N. */
#include "bench.h"

/* In the loop order that suits a plain build best, which is the hardest not to lose to. */
KERNEL void product(int n, double *C, const double *A, const double *B) {
  for (int i = 0; i < n; i++)
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++)
        C[i * n + j] += A[i * n + k] * B[k * n + j];
}

KERNEL void transpose(int n, double *out, const double *in) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      out[i * n + j] = in[j * n + i];
}

KERNEL void stencil(int n, int steps, double *u, double *v) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        v[i * n + j] = 0.25 * (u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] + u[i * n + j + 1]);
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        u[i * n + j] = 0.25 * (v[(i - 1) * n + j] + v[(i + 1) * n + j] + v[i * n + j - 1] + v[i * n + j + 1]);
  }
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  int n = atoi(argv[2]), steps = bench_size(argc, argv, 8, 8);
  size_t count = (size_t)n * n;
  double *A = bench_alloc(8 * count), *B = bench_alloc(8 * count), *C = bench_alloc(8 * count);
  bench_fill_f64(A, count, 1), bench_fill_f64(B, count, 1), bench_fill_f64(C, count, 1);

  int is_product = !strcmp(argv[1], "product"), is_stencil = !strcmp(argv[1], "stencil");
  if (!is_product && !is_stencil && strcmp(argv[1], "transpose")) return 2;
  /* The number of calls depends on the work alone, so that every build prints the same. */
  long calls = 1 + 100000000 / (100 + count * (is_product ? n : is_stencil ? 2 * steps : 1));
  double start = bench_now();
  for (long call = 0; call < calls; call++) {
    if (is_product)
      product(n, C, A, B);
    else if (is_stencil)
      stencil(n, steps, C, A);
    else
      transpose(n, C, A);
    __asm__ volatile("" ::: "memory");
  }
  fprintf(stderr, "seconds=%.12f\n", (bench_now() - start) / calls);
  bench_digest_f64("C", C, count);
  return 0;
}
