// Obstacles that come from the compiler's flags are called by those, and the advice works.
// DEFINE: %{cc} = %clang -O2 -g -S -emit-llvm %s -o %t.ll -fno-caret-diagnostics -Rpass=polly-rs -Rpass-missed=polly-rs
// RUN: %{cc} -fopenmp 2>&1 | FileCheck %s --check-prefix=OPENMP --implicit-check-not=kmpc --implicit-check-not=.omp
// RUN: %{cc} -fsanitize=null 2>&1 | grep 'not optimized: a sanitizer has put its checks in it.*build without -fsanitize'
// RUN: %{cc} -fprofile-instr-generate -mllvm -polly-position=early 2>&1 | grep 'not optimized: it has counters.*build with -fprofile-use'
// RUN: touch %t.text && llvm-profdata merge %t.text -o %t.profdata
// RUN: %{cc} -fprofile-use=%t.profdata -mllvm -polly-position=early 2>&1 | FileCheck %s --check-prefix=AFTER
// RUN: %{cc} 2>&1 | FileCheck %s --check-prefix=AFTER
// RUN: %{cc} -fopenmp -DADVICE 2>&1 | FileCheck %s --check-prefix=AFTER

void product(long n, double *c, double *a, double *b) {
#ifdef ADVICE
#pragma omp critical
#endif
  // OPENMP: :[[@LINE+2]]:3: remark: not optimized: it contains an OpenMP construct{{.*}}around the whole nest
  // AFTER: :[[@LINE+1]]:3: remark: optimized:
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
#ifndef ADVICE
#pragma omp critical
#endif
      for (long k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
}
