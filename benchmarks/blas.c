/* Times one routine of whichever BLAS is linked. Usage: blas ROUTINE N. */
#include "bench.h"

/* Fortran passes the length of each string after the other arguments. */
typedef void Product(const char *, const char *, int *, int *, int *, double *, double *, int *,
                     double *, int *, double *, double *, int *, size_t, size_t);
Product dgemm_, zgemm_;
void dsyrk_(const char *, const char *, int *, int *, double *, double *, int *, double *, double *,
            int *, size_t, size_t);
void dtrsm_(const char *, const char *, const char *, const char *, int *, int *, double *, double *,
            int *, double *, int *, size_t, size_t, size_t, size_t);

/* The BLAS reports bad arguments here. */
void xerbla_(void) { abort(); }

/* Returns the operations as a multiple of n^3. */
SUPPORT double run(const char *routine, int n, double *A, double *B, double *C) {
  double alpha[] = {0.7, 0.2}, beta[] = {1.3, -0.4};
  if (!strncmp(routine, "dgemm_", 6) && strlen(routine) == 8)
    return dgemm_(routine + 6, routine + 7, &n, &n, &n, alpha, A, &n, B, &n, beta, C, &n, 1, 1), 2;
  if (!strcmp(routine, "zgemm"))
    return zgemm_("N", "N", &n, &n, &n, alpha, A, &n, B, &n, beta, C, &n, 1, 1), 8;
  if (!strcmp(routine, "dsyrk"))
    return dsyrk_("L", "N", &n, &n, alpha, A, &n, beta, C, &n, 1, 1), 1;
  if (!strcmp(routine, "dtrsm"))
    return dtrsm_("L", "L", "N", "N", &n, &n, alpha, A, &n, C, &n, 1, 1, 1, 1), 1;
  exit(2);
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  int n = atoi(argv[2]);
  size_t count = 2 * (size_t)n * n;
  double *A = bench_alloc(8 * count), *B = bench_alloc(8 * count), *C = bench_alloc(8 * count);
  /* A first call lets a library set up its buffers outside the timing. */
  int sizes[] = {n < 256 ? n : 256, n};
  double seconds = 0, flops = 0;
  for (int pass = 0; pass < 2; pass++) {
    int size = sizes[pass];
    bench_fill_f64(A, count, 1), bench_fill_f64(B, count, 1), bench_fill_f64(C, count, 1);
    for (size_t i = 0; i < (size_t)size; i++)
      A[i * size + i] += size;
    double start = bench_now();
    flops = run(argv[1], size, A, B, C) * size * size * size;
    seconds = bench_now() - start;
  }
  fprintf(stderr, "seconds=%.9f flops=%.0f\n", seconds, flops);
  bench_digest_f64("C", C, count);
  return 0;
}
