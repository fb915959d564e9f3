// Prints a hash of the bits of products of many sizes, and of one whose arrays overlap.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

void product(int n, double *C, const double *A, const double *B);

enum { LARGEST = 131, CELLS = LARGEST * LARGEST };
static double A[CELLS], B[CELLS], C[CELLS];

static void run(int n, const double *left) {
  for (int i = 0; i < CELLS; i++)
    A[i] = 1.0 / (i % 97 + 1), B[i] = 0.01 / (i % 89 + 3), C[i] = 0.1 * (i % 7);
  product(n, C, left, B);
  uint64_t hash = 0, bits;
  for (int i = 0; i < CELLS; i++) {
    memcpy(&bits, &C[i], sizeof bits);
    hash = (hash ^ bits) * 0x100000001b3 + (hash >> 29);
  }
  printf("%d %016llx\n", n, (unsigned long long)hash);
}

int main(void) {
  const int sizes[] = {0, 1, 31, 48, 65, LARGEST};
  for (int i = 0; i < 6; i++)
    run(sizes[i], A);
  run(50, C + 1);
}
