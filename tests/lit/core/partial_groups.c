// The last rows of a matrix, which fill only some lanes, are read without gathers.
// RUN: %clang -O2 --target=x86_64-linux-gnu -march=x86-64-v3 -Rpass=polly-rs -S -emit-llvm %s -o %t.ll 2>&1 | FileCheck %s
// RUN: not grep masked.gather %t.ll

void times_vector(long n, long m, const float *a, const float *x, float *y) {
  // CHECK: optimized: {{.*}}transposed in registers
  for (long i = 0; i < n; i++) {
    float sum = 0;
    for (long j = 0; j < m; j++)
      sum += a[i * m + j] * x[j];
    y[i] = sum;
  }
}
