// Runs a product many times under a clock of our own, and prints the share of its time that was lost
// against always running the faster version. The new loops are known by their scratch memory.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

void product(int n, double *C, const double *A, const double *B);

static int ran_new, reads;
static uint64_t now = 1, new_time, original_time;

void *__real_malloc(size_t);
void *__wrap_malloc(size_t size) { return ran_new = 1, __real_malloc(size); }

// Each timed run reads it twice.
uint64_t story_clock(void) {
  return reads++ % 2 ? now += ran_new ? new_time : original_time : now;
}

// The costs are in cycles for each multiply-add.
static void chapter(const char *title, int runs, int n, double new_cost, double original_cost) {
  static double A[128 * 128], B[128 * 128], C[128 * 128];
  for (int i = 0; i < n * n; i++)
    A[i] = B[i] = 1;
  new_time = new_cost * n * n * n, original_time = original_cost * n * n * n;
  int originals = 0, first_original = 0;
  for (int run = 1; run <= runs; run++) {
    ran_new = 0;
    product(n, C, A, B);
    if (!ran_new && !originals++)
      first_original = run;
  }
  double best = runs * (new_cost < original_cost ? new_cost : original_cost);
  double lost = ((runs - originals) * new_cost + originals * original_cost) / best - 1;
  printf("%s: first original %d, last %s, lost %s\n", title, first_original,
         ran_new ? "new" : "original", lost == 0 ? "nothing" : lost < 0.02 ? "under 2%" : "more");
}

int main(int argc, char **argv) {
  if (argv[1][0] == 'g') {
    chapter("great gain", 100, 128, 0.1, 5);
  } else if (argv[1][0] == 'b') {
    chapter("brief loss", 500, 128, 8, 4);
  } else if (argv[1][0] == 's') {
    for (int n = 128; n >= 32; n /= 2)
      chapter("another size", 20, n, 4, 16);
  } else if (argv[1][0] == 'd') {
    chapter("data", 3, 128, 200, 200);
  } else {
    chapter("slow machine", 20, 128, 200, 100);
    chapter("loss", 500, 128, 200, 100);
    chapter("other size", 20, 63, 0.1, 5);
    chapter("first size again", 200, 128, 200, 100);
    chapter("original slows down", 400, 128, 200, 400);
    chapter("original recovers", 200, 128, 200, 100);
  }
}
