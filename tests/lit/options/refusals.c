// RUN: %clang -O2 -g -c %s -o %t.o -fno-caret-diagnostics -Rpass-missed=polly-rs 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=beta
// RUN: %clang -O2 -g -c %s -o %t.o -fno-caret-diagnostics -Rpass-missed=polly-rs \
// RUN:   -mllvm -polly-detect-keep-going 2>&1 | FileCheck %s --check-prefixes=CHECK,ALL

void alpha(int), beta(int);

// CHECK: not optimized: {{.*}}alpha
// ALL: not optimized: {{.*}}beta
void calls(int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      alpha(i);
      beta(j);
    }
}

void with_pragma(int n, double C[n][n], double A[n][n]) {
  // CHECK: :[[@LINE+1]]:{{.*}}not optimized: {{.*}}pragma
  for (int i = 0; i < n; i++)
#pragma clang loop distribute(enable)
    for (int j = 0; j < n; j++)
      C[j][i] += A[j][i];
}
