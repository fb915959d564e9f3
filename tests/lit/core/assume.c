// What __builtin_assume promises is not tested again.
// DEFINE: %{model} = env POLLY_RS_OPTIONS=-polly-print-scops %clang -O2 -c %s -o /dev/null
// RUN: %{model} 2>&1 | FileCheck %s --check-prefix=TESTED
// RUN: %{model} -DPROMISE 2>&1 | FileCheck %s --check-prefix=PROMISED --implicit-check-not='assume (shape)'
// TESTED: assume (shape)
// PROMISED: S0[

void scale(int n, int m, int ld, double *a) {
#ifdef PROMISE
  __builtin_assume(ld >= m);
#endif
  for (int j = 0; j < m; j++)
    for (int i = 0; i < n; i++)
      a[i * ld + j] *= 2;
}
