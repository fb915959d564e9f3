// RUN: rm -rf %t.d && mkdir %t.d && cd %t.d
// RUN: %clang -O2 -g -I%corpus %s -c -mllvm -polly-export
// DEFINE: %{file} = kernel___%%loop1---%%loop1.exit.jscop
// RUN: mv %{file} good
// DEFINE: %{array} =
// DEFINE: %{cell} =
// DEFINE: %{edit} = sed -e '/"arrays"/s/$/ {"name": "Sums", %{array}},/' -e 's/MemRef0\[i0, i1\]/Sums[%{cell}]/' good > %{file}
// DEFINE: %{run} = %compare %s -polly-import
// DEFINE: %{error} = not %{run} | grep -F "error: polly-rs: ./%{file}: " | grep -F
// DEFINE: %{k_outside_j} = sed -i 's|-> \[i0, i1, \([0-9]\), \([i0-9]*\)\]|-> [i0, \1, \2, i1]|' %{file}

// A row of sums lets k run outside j. The guard tests that the row is long enough.
// REDEFINE: %{array} = "type": "double", "sizes": ["12"]
// REDEFINE: %{cell} = i1
// RUN: %{edit} && %{k_outside_j} && %{run} | grep "new=3 original=2 .*failed-shape=2"
// REDEFINE: %{array} = "type": "double", "sizes": [2, "p_0 + 1"], "allocation": "heap"
// REDEFINE: %{cell} = i0 mod 2, i1 + 1
// RUN: %{edit} && %{k_outside_j} && %{run} | grep "new=5 original=0"

// One cell serves the source's order, but not that one.
// REDEFINE: %{array} = "type": "double", "sizes": ["1"]
// REDEFINE: %{cell} = 0
// RUN: %{edit} && %{run} | grep "trusted it to change 4 of the accesses"
// RUN: %{k_outside_j} && %{error} "through Sums is broken"

// REDEFINE: %{cell} = 1
// RUN: %{edit} && %{error} "relation: it leaves the bounds of its array"
// REDEFINE: %{cell} = 0
// RUN: %{edit} && sed -i '0,/Sums\[0\]/s//MemRef0[i0, i1]/' %{file} && %{error} "sum is private to the nest; change all"
// RUN: sed 's/MemRef0\[i0, i1\]/MemRef0[i1, i0]/' good > %{file} && %{error} "use a new array"
// REDEFINE: %{array} = "type": "float", "sizes": ["1"]
// RUN: %{edit} && %{error} "the value is double, but the cells of Sums are float"
// REDEFINE: %{array} = "type": "quad", "sizes": ["1"]
// RUN: %{edit} && %{error} "arrays[0].type: expected double"
// REDEFINE: %{array} = "type": "double", "sizes": ["*"]
// RUN: %{edit} && %{error} "arrays[0].sizes[0]: expected a positive number"
// REDEFINE: %{array} = "type": "double", "sizes": [4, 0]
// RUN: %{edit} && %{error} "arrays[0].sizes[1]: expected a positive number"
// REDEFINE: %{array} = "type": "double", "sizes": [4000000000, 4000000000]
// RUN: %{edit} && %{error} "arrays[0].sizes: the array has more than"
// REDEFINE: %{array} = "type": "double"
// RUN: %{edit} && %{error} "arrays[0].sizes: a new array needs"
// REDEFINE: %{array} = "type": "double", "sizes": [1], "allocation": "disk"
// RUN: %{edit} && %{error} "arrays[0].allocation: expected heap or stack"

#include "bench.h"

KERNEL void kernel(int n, double C[n][n], double A[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += A[i][k] * A[k][j];
      C[i][j] = C[i][j] / 3 + sum;
    }
}

__attribute__((optnone)) int main(void) {
  static double A[20 * 20], C[20 * 20];
  static const int sizes[] = {1, 5, 12, 13, 20};
  bench_fill_f64(A, 20 * 20, 1);
  for (int run = 0; run < 5; run++)
    kernel(sizes[run], (void *)C, (void *)A);
  bench_digest_f64("C", C, 20 * 20);
}
