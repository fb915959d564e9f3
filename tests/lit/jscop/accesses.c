// A changed access computes what the same change in the source does.
// RUN: rm -rf %t.d && mkdir %t.d && cd %t.d
// RUN: %clang -O2 -I%corpus %s -c -mllvm -polly-export
// DEFINE: %{file} = kernel___%%loop1---%%loop1.exit.jscop
// RUN: mv %{file} good
// DEFINE: %{source} =
// DEFINE: %{cc} = %clang -O2 -I%corpus %s -mllvm -polly-import -mllvm -polly-codegen-perf-monitoring
// DEFINE: %{same} = %{cc} -o new -Rpass=polly-rs 2>&1 | grep "trusted it to change" \
// DEFINE:   && %plain-clang -O2 -I%corpus %s %{source} -o plain && ./plain > expected \
// DEFINE:   && %plain-clang -O2 -I%corpus %s -o unchanged && ./unchanged | not cmp -s - expected \
// DEFINE:   && ./new 2> monitor | diff - expected && grep "new=1 original=0" monitor
// DEFINE: %{fails} = sh -c '"$@" 2> errors; test $? = 1' - %{cc} -c \
// DEFINE:   && grep -F "error: polly-rs: ./%{file}: " errors | grep -F

// RUN: sed 's/MemRef1\[i0, i1\]/MemRef1[i1, i0]/' good > %{file}
// REDEFINE: %{source} = '-DREAD=B[j][i]'
// RUN: %{same}
// RUN: sed 's|MemRef1\[i0, i1\]|MemRef1[(i0 - 7) mod 3, 5 + floor((i1 - 9)/2)]|' good > %{file}
// REDEFINE: %{source} = '-DREAD=B[(i + 2) % 3][(j + 1) / 2]'
// RUN: %{same}
// RUN: sed '/"write"/{n;s/MemRef0\[i0, i1\]/MemRef1[i1, i0]/}' good > %{file}
// REDEFINE: %{source} = '-DWRITE=B[j][i]'
// RUN: %{same}

// The schedule is checked against the changed nest. The first has no dependence, and the second has.
// RUN: sed '/"schedule"/s/-> \[i0, i1\]/-> [i1, i0]/' good > interchanged
// RUN: sed 's/MemRef1\[i0, i1\]/MemRef1[i1, i0]/' interchanged > %{file}
// REDEFINE: %{source} = '-DREAD=B[j][i]'
// RUN: %{same}
// RUN: sed 's/MemRef1\[i0, i1\]/MemRef0[i1, i0]/' interchanged > %{file} && %{fails} "the schedule is illegal"
// RUN: sed '/"write"/{n;s/MemRef0\[i0, i1\]/MemRef1[i1, i0]/}' interchanged > %{file} && %{fails} "the schedule is illegal"

// RUN: sed 's/MemRef1\[i0, i1\]/Other[i0, i1]/' good > %{file} && %{fails} '.relation: `Other` is not among the arrays'
// RUN: sed 's/MemRef1\[i0, i1\]/MemRef1[i0]/' good > %{file} && %{fails} "MemRef1 takes 2 subscripts"
// RUN: sed 's/MemRef1\[i0, i1\]/MemRef1[i0, any]/' good > %{file} && %{fails} "it must name one cell"
// RUN: sed 's/MemRef1\[i0, i1\]/MemRef1[i0, o] : 0 <= o <= 1/' good > %{file} && %{fails} "it must name one cell"
// RUN: sed 's/MemRef1\[i0, i1\]/MemRef1[i1, i0] : i0 > 3/' good > %{file} && %{fails} "leaves some instances without a cell"
// RUN: sed 's/MemRef1\[i0, i1\]/MemRef1[min(i0, 3), i1]/' good > %{file} && %{fails} "exactly one case"
// RUN: sed 's/MemRef1\[i0, i1\]/MemRef1[i0, 99999999999]/' good > %{file} && %{fails} "a constant beyond"

// A file from before an edit of the source must not undo the edit.
// RUN: cp good %{file} && not %{cc} -c '-DREAD=B[j][i]' 2>&1 | grep "source: the statement is now .*export it again"

#include "bench.h"

#ifndef READ
#define READ B[i][j]
#endif
#ifndef WRITE
#define WRITE A[i][j]
#endif

KERNEL void kernel(long n, double A[n][n], double B[n][n]) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j < n; j++)
      WRITE = A[i][j] / 3 + READ;
}

__attribute__((optnone)) int main(void) {
  static double A[21 * 21], B[21 * 21];
  bench_fill_f64(A, 21 * 21, 1);
  bench_fill_f64(B, 21 * 21, 2);
  kernel(21, (void *)A, (void *)B);
  bench_digest_f64("A", A, 21 * 21);
  bench_digest_f64("B", B, 21 * 21);
}
