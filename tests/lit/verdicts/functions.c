// A function that is left out as a whole has verdicts too. Without the cause, its nest is optimized.
// DEFINE: %{cc} = %clang -O2 -g -S -emit-llvm %s -o %t.ll -fno-caret-diagnostics -Rpass=polly-rs -Rpass-missed=polly-rs
// RUN: %{cc} -Os 2>&1 | grep 'not optimized: its function is optimized for size; build with -O2'
// RUN: %{cc} -frounding-math 2>&1 | grep 'not optimized: its function may look at the floating-point.*without -frounding-math'
// RUN: %{cc} -fno-delete-null-pointer-checks 2>&1 | grep 'its function may read address zero; build without -fno-delete'
// RUN: %{cc} -DGOTO 2>&1 | grep 'not optimized: its function has a computed goto; move the nest'
// RUN: %{cc} 2>&1 | grep 'remark: optimized:'

void product(long n, double *c, double *a, double *b) {
#ifdef GOTO
  static void *volatile ways[] = {&&work, &&done};
  goto *ways[n < 0];
work:
#endif
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      for (long k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
done:;
}
