// The loop over steps moves innermost, which is of no use for a single step.
// RUN: %clang -O2 -mllvm -polly-timing=false -mllvm -polly-codegen-perf-monitoring %s -o %t
// RUN: %t 2>&1 | FileCheck %s
// CHECK: new=1 original=1 {{.*}}failed-size=1

enum { CELLS = 20000 };

__attribute__((noinline)) void relax(int steps, int n, double *a, const double *b) {
  for (int t = 0; t < steps; t++)
    for (int i = 0; i < n; i++)
      a[i] += b[i] / 3;
}

int main(void) {
  static double a[CELLS], b[CELLS];
  for (volatile int steps = 1; steps <= 50; steps += 49)
    relax(steps, CELLS, a, b);
}
