/* Each lane reads neighbouring fields of a record, under a test. They cannot come in blocks, since a record that is
 * skipped may not exist. */
/* expect: new */
#include "bench.h"
#include <sys/mman.h>
#include <unistd.h>

enum { N = 256, PRESENT = 201, FIELDS = 8 };

KERNEL void lengths(int n, const int *restrict is_present, float (*restrict record)[FIELDS], float *restrict out) {
  for (int i = 0; i < n; i++)
    if (is_present[i]) out[i] = record[i][0] * record[i][1] + record[i][2] / (1 + record[i][3]);
}

int main(int argc, char **argv) {
  static int is_present[N];
  static float out[N];
  long page = sysconf(_SC_PAGESIZE), bytes = (sizeof(float[N][FIELDS]) / page + 1) * page;
  char *start = mmap(0, bytes + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED || mprotect(start + bytes, page, PROT_NONE)) abort();
  float (*record)[FIELDS] = (float (*)[FIELDS])(start + bytes) - PRESENT;
  bench_fill_f32(*record, PRESENT * FIELDS, 1);
  for (int i = 0; i < PRESENT; i++) is_present[i] = i % 3;
  lengths(bench_size(argc, argv, N, N), is_present, record, out);
  bench_digest_f32("out", out, N);
}
