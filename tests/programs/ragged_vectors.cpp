// Trap: the rows of a vector of vectors differ in length, or belong to an operand too.
// expect: new
// expect: original
#include "bench.h"

#include <stdexcept>
#include <vector>

using Rows = std::vector<std::vector<double>>;

KERNEL void checked_product(size_t n, Rows &C, const Rows &A, const Rows &B) {
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < n; j++)
      for (size_t k = 0; k < n; k++)
        C.at(i).at(j) += 0.01 * A.at(i).at(k) * B.at(k).at(j);
}

// Each row sets its own bound, so ragged rows are no error here.
KERNEL void product_by_row_length(Rows &C, const Rows &A, const Rows &B) {
  for (size_t i = 0; i < C.size(); i++)
    for (size_t j = 0; j < C[i].size(); j++)
      for (size_t k = 0; k < A[i].size(); k++)
        C[i][j] += 0.01 * A[i][k] * B[k][j];
}

SUPPORT Rows make(size_t n, size_t odd_row, size_t odd_length) {
  Rows rows(n);
  for (size_t i = 0; i < n; i++) {
    rows[i].resize(i == odd_row ? odd_length : n);
    bench_fill_f64(rows[i].data(), rows[i].size(), 1);
  }
  return rows;
}

SUPPORT void digest(const char *name, const Rows &rows) {
  std::vector<double> all;
  for (const auto &row : rows)
    all.insert(all.end(), row.begin(), row.end());
  bench_digest_f64(name, all.data(), all.size());
}

SUPPORT void run(const char *name, Rows &C, const Rows &A, const Rows &B, bool b_is_full) {
  try {
    checked_product(C.size(), C, A, B);
  } catch (const std::out_of_range &error) {
    puts(error.what());
  }
  digest(name, C);
  if (b_is_full)
    product_by_row_length(C, A, B);
  digest(name, C);
}

int main() {
  const size_t n = 37;
  Rows C = make(n, 0, n), A = make(n, 0, n), B = make(n, 0, n), short_row = make(n, 20, n - 1);
  run("rectangular", C, A, B, true);
  run("short_result_row", short_row, A, B, true);
  run("empty_left_row", C, make(n, n - 1, 0), B, true);
  run("short_right_row", C, A, make(n, 5, 11), false);
  run("long_right_row", C, A, make(n, 5, 2 * n), true);
  run("result_is_left", C, C, B, true);
  run("result_is_right", B, A, B, true);
}
