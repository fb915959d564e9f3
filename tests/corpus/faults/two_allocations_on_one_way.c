/* Neither allocation dominates the other, yet one way passes both. They are two objects. */
/* expect: new */
#include "bench.h"

KERNEL void run(int n, size_t bytes, int first, int is_enough, double *a, const double *b, int **objects) {
  int *own, *old = 0;
  if (first) {
    old = own = malloc(bytes);
    own[0] = 1;
    if (is_enough) goto join;
  }
  own = malloc(bytes);
  own[0] = 2;
join:
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) a[j * n + i] += b[j * n + i];
  objects[0] = old, objects[1] = own;
}

int main(void) {
  enum { N = 300 };
  static double a[N * N], b[N * N];
  volatile int n = N;
  for (volatile int way = 0; way < 4; way++) {
    int *objects[2];
    run(n, n * sizeof(int), way & 1, way & 2, a, b, objects);
    printf("%d %d %d\n", objects[0] ? *objects[0] : 0, *objects[1], objects[0] == objects[1]);
  }
}
