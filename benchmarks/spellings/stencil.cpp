// An even number of Jacobi sweeps over a square grid with a fixed border, as people write it in C++.
#include "containers.h"

#include <span>
#include <utility>

KERNEL void matrix_class(int steps, Matrix &u, Matrix &v) {
  auto sweep = [](Matrix &to, const Matrix &from) {
    for (size_t i = 1; i + 1 < from.rows(); i++)
      for (size_t j = 1; j + 1 < from.columns(); j++)
        to(i, j) = 0.25 * (from(i - 1, j) + from(i + 1, j) + from(i, j - 1) + from(i, j + 1));
  };
  for (int t = 0; t < steps; t += 2) {
    sweep(v, u);
    sweep(u, v);
  }
}

KERNEL void vector_at(size_t n, int steps, Flat &u, Flat &v) {
  for (int t = 0; t < steps; t++) {
    for (size_t i = 1; i + 1 < n; i++)
      for (size_t j = 1; j + 1 < n; j++)
        v.at(i * n + j) = 0.25 * (u.at((i - 1) * n + j) + u.at((i + 1) * n + j) + u.at(i * n + j - 1) + u.at(i * n + j + 1));
    u.swap(v);
  }
}

KERNEL void nested_vectors(int steps, Nested &u, Nested &v) {
  size_t n = u.size();
  for (int t = 0; t < steps; t += 2) {
    for (size_t i = 1; i + 1 < n; i++)
      for (size_t j = 1; j + 1 < n; j++)
        v[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
    for (size_t i = 1; i + 1 < n; i++)
      for (size_t j = 1; j + 1 < n; j++)
        u[i][j] = 0.25 * (v[i - 1][j] + v[i + 1][j] + v[i][j - 1] + v[i][j + 1]);
  }
}

KERNEL void spans(size_t n, int steps, std::span<double> u, std::span<double> v) {
  for (int t = 0; t < steps; t++) {
    for (size_t i = 1; i + 1 < n; i++) {
      auto above = u.subspan((i - 1) * n, n), row = u.subspan(i * n, n), below = u.subspan((i + 1) * n, n);
      for (size_t j = 1; j + 1 < n; j++)
        v[i * n + j] = 0.25 * (above[j] + below[j] + row[j - 1] + row[j + 1]);
    }
    std::swap(u, v);
  }
}

int main(int argc, char **argv) {
  size_t n = bench_size(argc, argv, 53, 2800);
  int steps = bench_size(argc, argv, 10, 60);
  Operand u(n, 1), v(n, 1);
  bool nested = false;
  auto reset = [&] { u.reset(), v.reset(); };
  auto digest = [&] { u.digest("u", std::exchange(nested, false)); };

  SPELLING(matrix_class, matrix_class(steps, u.matrix, v.matrix))
  SPELLING(vector_at, vector_at(n, steps, u.flat, v.flat))
  SPELLING(nested_vectors, nested_vectors(steps, u.nested, v.nested), nested = true)
  SPELLING(spans, spans(n, steps, u.flat, v.flat))
}
