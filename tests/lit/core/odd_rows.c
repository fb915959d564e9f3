// With rows of 63 cells, the diagonal's step of 64 is not taken for a row's.
// RUN: env POLLY_RS_OPTIONS=-polly-print-scops %clang -O2 -g -c %s -o /dev/null 2>&1 | FileCheck %s
// CHECK: a[{{[^]]*}}][{{[^]]*}}] =

void eliminate(long n, unsigned (*a)[63]) {
  for (long i = 0; i < n; i++)
    for (long j = i + 1; j < n; j++) {
      a[j][i] /= a[i][i] | 1;
      for (long k = i + 1; k < n; k++)
        a[j][k] -= a[j][i] * a[i][k];
    }
}
