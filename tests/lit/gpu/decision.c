// Under the default options, a program loads the runtime only once a nest would have saved its start-up.
// RUN: %clang -O2 %offload -mllvm -polly-cpu-versions=none %s -o %t
// DEFINE: %{run} = %pocl POLLY_RS_DEVICE=none POLLY_RS_GPU_LOG=1 LD_DEBUG=files %t
// RUN: %{run} 40 1000 2>&1 | FileCheck %s --check-prefix=SMALL --implicit-check-not=libpolly_rs_gpu
// SMALL: product{{.*}} gpu=0
// RUN: %{run} 500 1 2>&1 | FileCheck %s --check-prefix=SMALL --implicit-check-not=libpolly_rs_gpu

// Once it has heard that there is no device, it does not ask again. No driver is loaded for that.
// RUN: %{run} 700 20 2>&1 | FileCheck %s --implicit-check-not=libOpenCL --implicit-check-not=libcuda
// CHECK: libpolly_rs_gpu.so
// CHECK: product{{.*}}: stays on the CPU
// CHECK-NOT: stays on the CPU

// A nest that gains nothing on the CPU may still go to the device.
// RUN: %clang -O2 -g -mllvm -polly-target=gpu -mllvm -polly-register-tiling=false -Rpass=polly-rs -c %s -o %t.o 2>&1 | FileCheck %s --check-prefix=ALONE

// Nothing new is linked, and a static program stays on the CPU.
// RUN: llvm-readelf -d %t | not grep -E 'NEEDED.*(dl|gpu|OpenCL|cuda)'
// RUN: %clang -O2 %offload %any-size -static %s -o %t.static
// RUN: %pocl %t.static 40 1 2>&1 | FileCheck %s --check-prefix=SMALL
#include <stdlib.h>

__attribute__((noinline)) void product(int n, double c[n][n], double a[n][n], double b[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
}

void field(int n, int m, float *restrict y, float *restrict x) {
  // ALONE: decision.c:[[@LINE+1]]:3: remark: optimized: left alone on the CPU; on a GPU: 1 kernel
  for (int j = 0; j < m; j++)
    for (int i = 0; i < n; i++) y[i] += 1 / (1 + (x[i] - x[j]) * (x[i] - x[j]));
}

int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  void *a = calloc(n * n, sizeof(double)), *c = calloc(n * n, sizeof(double));
  for (int run = atoi(argv[2]); run > 0; run--) product(n, c, a, a);
}
