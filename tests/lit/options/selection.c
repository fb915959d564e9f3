// The options that decide which nests are looked at.
// DEFINE: %{cc} = %clang -O2 -g -c %s -o %t.o -fno-caret-diagnostics -Rpass=polly-rs -Rpass-missed=polly-rs
// DEFINE: %{check} = FileCheck %s --allow-empty --implicit-check-not='remark: optimized:' --check-prefixes

// RUN: %{cc} 2>&1 | %{check}=FIRST,SECOND
// RUN: %{cc} -mllvm -polly 2>&1 | %{check}=FIRST,SECOND
// RUN: %{cc} -mllvm -polly=false 2>&1 | count 0
// RUN: %{cc} -mllvm -polly-only-func=^sec,^none 2>&1 | %{check}=SECOND
// RUN: %{cc} -mllvm -polly-ignore-func=ond 2>&1 | %{check}=FIRST
// RUN: %{cc} -mllvm -polly-max-nests=1 2>&1 | %{check}=FIRST,LIMIT

// Flags win over the environment.
// RUN: env POLLY_RS_OPTIONS=-polly=false %{cc} 2>&1 | count 0
// RUN: env POLLY_RS_OPTIONS=-polly=false %{cc} -mllvm -polly 2>&1 | %{check}=FIRST,SECOND

// RUN: %{cc} -mllvm -polly-detect-profitability-min-per-loop-insts=1000 2>&1 | %{check}=FIRST,SECOND
// RUN: %{cc} -mllvm -polly-dependences-computeout=1 2>&1 | FileCheck %s --check-prefix=BUDGET
// BUDGET: not optimized: {{.*}}limit
// RUN: %{cc} -mllvm -polly-dependences-computeout=0 2>&1 | %{check}=FIRST,SECOND

#define PRODUCT                                                                                    \
  for (int i = 0; i < n; i++)                                                                      \
    for (int j = 0; j < n; j++)                                                                    \
      for (int k = 0; k < n; k++)                                                                  \
        C[i][j] += A[i][k] * A[k][j];

// FIRST: :[[@LINE+1]]:{{.*}} optimized:
void first(int n, double C[n][n], double A[n][n]) { PRODUCT }
// LIMIT: left alone: -polly-max-nests
// SECOND: :[[@LINE+1]]:{{.*}} optimized:
void second(int n, float C[n][n], float A[n][n]) { PRODUCT }
__attribute__((annotate("polly.skip.fn"))) void skipped(int n, int C[n][n], int A[n][n]) { PRODUCT }
