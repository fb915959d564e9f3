// The early position comes before inlining, so there the plugin inlines the call itself.
// DEFINE: %{cc} = %clang -O2 -g -c %s -o %t.o -fno-caret-diagnostics -Rpass=polly-rs -Rpass-missed=polly-rs
// RUN: %{cc} -mllvm -polly-position=before-vectorizer 2>&1 | FileCheck %s --check-prefix=LATE
// RUN: %{cc} -mllvm -polly-position=early 2>&1 | FileCheck %s --check-prefix=EARLY
// RUN: %{cc} -mllvm -polly-position=early -mllvm -polly-run-inliner 2>&1 | FileCheck %s --check-prefix=LATE
// RUN: %compare %corpus/textbook/matmul.c -polly-position=early
// LATE: remark: optimized:
// LATE-NOT: took calls
// EARLY: remark: optimized:{{.*}}took calls out of the inner loop

static void update(double *cell, double a, double b) { *cell += a * b; }

void product(int n, double C[n][n], double A[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        update(&C[i][j], A[i][k], A[k][j]);
}
