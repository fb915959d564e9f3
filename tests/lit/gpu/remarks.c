// Each nest says how it is mapped, or what keeps it on the CPU.
// REQUIRES: x86_64
// DEFINE: %{remarks} = %clang -O2 -g -mllvm -polly-target=gpu -Rpass=polly-rs -Rpass-missed=polly-rs \
// DEFINE:   -fno-caret-diagnostics -c %s -o %t.o
// RUN: %{remarks} 2>&1 | FileCheck %s
// RUN: %{remarks} -march=haswell -ffp-contract=fast 2>&1 | FileCheck %s --check-prefix=OPEN --implicit-check-not='on a GPU'
// OPEN: not offloaded: fast-math flags leave its bits open
// RUN: %{remarks} -fsanitize=thread 2>&1 | FileCheck %s --check-prefix=WATCHED --implicit-check-not='on a GPU'
// WATCHED: not offloaded: a sanitizer
#include <math.h>

void product(int n, double c[n][n], double a[n][n], double b[n][n]) {
  // CHECK: remarks.c:[[@LINE+1]]:3: remark: optimized: {{.*}}on a GPU: 1 kernel, i and j in threads, 16 cells in each thread, a and b in shared memory
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];
}

// Threads go along memory, whatever the source's order is.
void stencil(int steps, int n, float u[n][n], float v[n][n]) {
  // CHECK: remarks.c:[[@LINE+1]]:3: remark: optimized: {{.*}}on a GPU: 2 kernels, t on the host, i and j in threads
  for (int t = 0; t < steps; t++) {
    for (int j = 1; j < n - 1; j++)
      for (int i = 1; i < n - 1; i++) v[i][j] = u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1];
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) u[i][j] = v[i][j] / 4;
  }
}

void kernel_matrix(int n, double *y, double *x) {
  // CHECK: remarks.c:[[@LINE+1]]:3: remark: not offloaded: a GPU would round exp differently
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) y[i] += exp(x[i] * x[j]);
}

void remainders(int n, double *y, double *x) {
  // CHECK: remarks.c:[[@LINE+1]]:3: remark: not offloaded: a GPU would round fmod differently
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) y[i] += fmod(x[i], x[j]);
}

void transpose(int n, double b[n][n], double a[n][n]) {
  // CHECK: remarks.c:[[@LINE+1]]:3: remark: not offloaded: moving its arrays would take longer
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) b[j][i] = a[i][j];
}

double total(int n, double *x) {
  double sum = 0;
  // CHECK: remarks.c:[[@LINE+1]]:3: remark: not offloaded: none of its loops has independent iterations
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) sum += x[i] * x[j];
  return sum;
}

void gather(int n, double *restrict y, double *restrict x, long *restrict where) {
  // CHECK: remarks.c:[[@LINE+1]]:3: remark: not offloaded: the extent of x is not known
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) y[i] += x[where[j] + i];
}
