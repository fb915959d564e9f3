// C = A * B for square matrices, as people write it in C++.
#include "containers.h"

#include <span>
#include <utility>

KERNEL void matrix_class(Matrix &C, const Matrix &A, const Matrix &B) {
  for (size_t i = 0; i < C.rows(); i++)
    for (size_t j = 0; j < C.columns(); j++) {
      C(i, j) = 0;
      for (size_t k = 0; k < A.columns(); k++)
        C(i, j) += A(i, k) * B(k, j);
    }
}

KERNEL void vector_at(size_t n, Flat &C, const Flat &A, const Flat &B) {
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < n; j++) {
      double sum = 0;
      for (size_t k = 0; k < n; k++)
        sum += A.at(i * n + k) * B.at(k * n + j);
      C.at(i * n + j) = sum;
    }
}

KERNEL void nested_vectors(Nested &C, const Nested &A, const Nested &B) {
  for (size_t i = 0; i < A.size(); i++)
    for (size_t j = 0; j < B[0].size(); j++) {
      C[i][j] = 0;
      for (size_t k = 0; k < B.size(); k++)
        C[i][j] += A[i][k] * B[k][j];
    }
}

KERNEL void spans(size_t n, std::span<double> C, std::span<const double> A, std::span<const double> B) {
  for (size_t i = 0; i < n; i++) {
    auto row = C.subspan(i * n, n);
    for (double &c : row)
      c = 0;
    for (size_t k = 0; k < n; k++) {
      auto b = B.begin() + k * n;
      for (double &c : row)
        c += A[i * n + k] * *b++;
    }
  }
}

int main(int argc, char **argv) {
  size_t n = bench_size(argc, argv, 53, 900);
  Operand A(n, 1), B(n, 2), C(n, 3);
  bool nested = false;
  auto reset = [&] { A.reset(), B.reset(), C.reset(); };
  auto digest = [&] { C.digest("C", std::exchange(nested, false)); };

  SPELLING(matrix_class, matrix_class(C.matrix, A.matrix, B.matrix))
  SPELLING(vector_at, vector_at(n, C.flat, A.flat, B.flat))
  SPELLING(nested_vectors, nested_vectors(C.nested, A.nested, B.nested), nested = true)
  SPELLING(spans, spans(n, C.flat, A.flat, B.flat))
}
