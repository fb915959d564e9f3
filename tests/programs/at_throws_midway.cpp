// Trap: .at() throws in the middle of a product. The message and the memory stay the same.
// expect: new
// expect: original
#include "bench.h"

#include <stdexcept>
#include <vector>

using Vector = std::vector<double>;

KERNEL void product(size_t n, Vector &C, const Vector &A, const Vector &B) {
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < n; j++)
      for (size_t k = 0; k < n; k++)
        C.at(i * n + j) += A.at(i * n + k) * B.at(k * n + j);
}

SUPPORT void run(const char *name, size_t n, size_t c_missing, size_t a_missing, size_t b_missing) {
  Vector C(n * n - c_missing), A(n * n - a_missing), B(n * n - b_missing);
  for (Vector *v : {&C, &A, &B})
    bench_fill_f64(v->data(), v->size(), 1);
  try {
    product(n, C, A, B);
  } catch (const std::out_of_range &error) {
    puts(error.what());
  }
  bench_digest_f64(name, C.data(), C.size());
}

int main() {
  run("completes", 43, 0, 0, 0);
  run("last_result", 43, 1, 0, 0);
  run("middle_row", 43, 0, 900, 0);
  run("first_row", 43, 0, 0, 1);
  run("empty_operand", 43, 0, 43 * 43, 0);
}
