// RUN: %clang -O2 -g -S -emit-llvm %s -o %t.ll -Rpass-analysis=polly-rs -fno-caret-diagnostics \
// RUN:   -mllvm -polly-enable-polyhedralinfo 2>&1 | FileCheck %s --implicit-check-not=warning
// RUN: %clang -O2 -g -c %s -o %t.o -Rpass-analysis=polly-rs 2>&1 | count 0

// Only the loop in `scale` gets the hint: on a floating-point sum, it would allow another order.
// RUN: %plain-clang -O2 -fno-vectorize -fno-unroll-loops -S -emit-llvm %s -o %t.plain.ll
// RUN: %opt -passes='polly-rs<enable-polyhedralinfo;stopafter=deps>' -S %t.plain.ll \
// RUN:   | FileCheck %s --check-prefix=HINT
// HINT-LABEL: define {{.*}}@scale
// HINT: !llvm.loop ![[LOOP:[0-9]+]]
// HINT: ![[LOOP]] = distinct !{{.*}} ![[HINT:[0-9]+]]}
// HINT: ![[HINT]] = !{!"llvm.loop.vectorize.enable", i1 true}
// HINT-NOT: ![[HINT]]{{[,}]}}

void scale(int n, double *a, double *b) {
  // CHECK: :[[@LINE+1]]:{{.*}} loop i is parallel, provided that {{.*}}do not overlap
  for (int i = 0; i < n; i++)
    a[i] = b[i] * 2;
}

double sum(int n, double *a) {
  double total = 0;
  // CHECK: :[[@LINE+1]]:{{.*}} loop i is not parallel: {{.*}}total
  for (int i = 0; i < n; i++)
    total += a[i];
  return total;
}

int count(int n, int *a) {
  int total = 0;
  // CHECK: :[[@LINE+1]]:{{.*}} loop i is parallel but for a reduction into total
  for (int i = 0; i < n; i++)
    total += a[i];
  return total;
}

void prefixes(int n, double a[n][n]) {
  // CHECK: :[[@LINE+1]]:{{.*}} loop i is parallel
  for (int i = 0; i < n; i++)
    // CHECK: :[[@LINE+1]]:{{.*}} loop j is not parallel
    for (int j = 1; j < n; j++)
      a[i][j] += a[i][j - 1];
}
