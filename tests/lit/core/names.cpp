// Verdicts speak in the source's names, and not of a container's own loops.
// RUN: %clangxx -O2 -g -fno-caret-diagnostics -c %s -o %t.o -Rpass=polly-rs -Rpass-missed=polly-rs 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=remark:

#include <vector>

struct Matrix {
  int rows, columns;
  double *cells;
};

void product(Matrix &c, const std::vector<double> &a, const Matrix *b, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: optimized: {{.*}}; b->cells packed into scratch; moved the checks
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c.cells[i * n + j] += a.at(i * n + k) * b->cells[k * n + j];
}

template <class Cell> void show(const std::vector<Cell> &, int);

void show_all(const std::vector<double> &values, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: not optimized: the call to show may have effects
  for (int i = 0; i < n; i++)
    show(values, i);
}

void make_rows(double **rows, int n) {
  // CHECK: :[[@LINE+1]]:3: remark: not optimized: it allocates or frees memory
  for (int i = 0; i < n; i++)
    rows[i] = new double[n];
}

void drop(std::vector<std::vector<double>> &table) { table.clear(); }
