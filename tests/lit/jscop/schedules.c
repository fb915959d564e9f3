// RUN: rm -rf %t.d && mkdir %t.d && cd %t.d
// RUN: %clang -O2 -I%corpus %s -c -mllvm -polly-export
// DEFINE: %{file} = kernel___%%loop1---%%loop1.exit.jscop
// DEFINE: %{time} =
// DEFINE: %{edit} = sed '/"schedule"/s|\] -> \[.*|] -> %{time} }",|' %{file} > %{file}.new
// DEFINE: %{run} = %compare %s -polly-import -polly-import-jscop-postfix=new
// DEFINE: %{same} = %{edit} && %{run} | grep "took the schedule"
// DEFINE: %{fails} = %{edit} && not %{run} | grep "jscop.new: the schedule is illegal: .*from Stmt0 to Stmt0 through A"

// REDEFINE: %{time} = [i0, -i1]
// RUN: %{same}
// REDEFINE: %{time} = [2i0 + i1, i1]
// RUN: %{same}
// REDEFINE: %{time} = [floor(i0/4), floor((i0 + i1)/5), i0 mod 4, i1]
// RUN: %{same}
// REDEFINE: %{time} = [3i0, i1 mod 3, p_0 - 2i1]
// RUN: %{same}
// REDEFINE: %{time} = [i0]
// RUN: %{same}
// REDEFINE: %{time} = [i0, 1, i1] : i1 < 7; Stmt0[i0, i1] -> [i0, 0, -i1] : i1 >= 7
// RUN: %{same}
// REDEFINE: %{time} = [i0, i1] : i0 mod 2 = 0; Stmt0[i0, i1] -> [i0, -i1] : i0 mod 2 = 1
// RUN: %{same}

// REDEFINE: %{time} = [i1, i0]
// RUN: %{fails}
// REDEFINE: %{time} = [floor(i0/4), floor(i1/4), i0, i1]
// RUN: %{fails}

// The file's context is tested, not trusted: the larger sizes run the original.
// RUN: sed '/"context"/s|{.*}|{ : p_0 <= 20 }|' %{file} > %{file}.new
// RUN: %{run} | grep "new=.* failed-size="

// With both options, an edited file is not overwritten.
// RUN: cp %{file}.new %{file}
// RUN: %compare %s -polly-import -polly-export
// RUN: cmp %{file}.new %{file}

#include "bench.h"

KERNEL void kernel(int n, double A[n][n]) {
  for (int i = 1; i < n; i++)
    for (int j = 0; j < n - 1; j++)
      A[i][j] += A[i - 1][j + 1] / 2;
}

__attribute__((optnone)) int main(void) {
  static double A[40 * 40];
  for (int n = 0; n < 40; n += 3) {
    bench_fill_f64(A, 40 * 40, 1);
    kernel(n, (void *)A);
    bench_digest_f64("A", A, 40 * 40);
  }
}
