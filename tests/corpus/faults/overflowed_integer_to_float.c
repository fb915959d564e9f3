/* The generator overflows a signed integer, so LLVM takes it not to be negative. The plain build still converts it
   as signed, though only on x86-64, and programs in use rely on that. */
/* expect: new */
#include "bench.h"

KERNEL void noise(float *out) {
  int32_t state = 0;
  for (int i = 0; i < 9600; i++) out[i] = (float)(state = 1664525 * state + 1013904223) / 65536;
}

int main(void) {
  static float out[9600];
  noise(out);
  bench_digest_f32("noise", out, 9600);
}
