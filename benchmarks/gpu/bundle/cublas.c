/* The product of product_4096.c in cuBLAS, with its transfers. It exits with 2 if there is no cuBLAS. */
#include "bench.h"
#include <dlfcn.h>

enum { N = 4096 };
static void *library;

static void *find(const char *name) {
  void *function = dlsym(library, name);
  if (!function) fprintf(stderr, "cuBLAS lacks %s\n", name), exit(1);
  return function;
}

#define CALL(name, parameters, ...) \
  if (((int(*) parameters)find(name))(__VA_ARGS__) != 0) fprintf(stderr, "%s failed\n", name), exit(1)

int main(void) {
  const char *names[] = {"libcublas.so", "libcublas.so.13", "libcublas.so.12", "libcublas.so.11"};
  for (int i = 0; i < 4 && !library; i++) library = dlopen(names[i], RTLD_NOW);
  void *blas = library, *driver = dlopen("libcuda.so.1", RTLD_NOW), *handle, *host[3], *device[3];
  if (!blas || !driver) return 2;
  /* This makes the primary context current, for the driver's calls too. */
  CALL("cublasCreate_v2", (void **), &handle);
  size_t cells = (size_t)N * N, bytes = 8 * cells;
  library = driver;
  for (int i = 0; i < 3; i++) {
    bench_fill_f64(host[i] = bench_alloc(bytes), cells, 1);
    CALL("cuMemAlloc_v2", (void **, size_t), &device[i], bytes);
  }
  double one = 1, start = 0;
  for (int run = 0; run < 2; run++) {
    start = bench_now();
    for (int i = 0; i < 3; i++) CALL("cuMemcpyHtoD_v2", (void *, void *, size_t), device[i], host[i], bytes);
    library = blas;
    CALL("cublasDgemm_v2", (void *, int, int, int, int, int, double *, void *, int, void *, int, double *, void *, int),
         handle, 0, 0, N, N, N, &one, device[1], N, device[0], N, &one, device[2], N);
    library = driver;
    CALL("cuMemcpyDtoH_v2", (void *, void *, size_t), host[2], device[2], bytes);
  }
  bench_report(start);
}
