// Static functions with the names of the C library's are the program's own.
// compare-flags: -w
// expect: new
#include <stdio.h>
float table[256];
unsigned seed = 1;
__attribute__((noinline)) static float sqrtf(float x) { return table[(int)x & 255]; }
__attribute__((noinline)) static double erf(double x) {
  seed = seed * 1103515245 + 12345;
  return x + (seed >> 20);
}
__attribute__((noinline)) void roots(int n, float *restrict a, float *restrict b) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) b[i * n + j] = sqrtf(a[i * n + j]);
}
__attribute__((noinline)) void noise(int n, float *restrict a, float *restrict b) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) b[i * n + j] = erf(a[i * n + j]);
}
static float U[1 << 20], V[1 << 20];
int main(void) {
  volatile int m = 1024;
  for (int i = 0; i < 256; i++) table[i] = i / 16;
  for (int i = 0; i < 1 << 20; i++) U[i] = i % 201;
  roots(m, U, V);
  printf("sqrtf %g\n", V[50]);
  noise(m, U, V);
  printf("erf %g\n", V[50]);
}
