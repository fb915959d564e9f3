// One square matrix in each of the containers that the C++ spellings take.
#include "spelling.h"

#include <vector>

using Flat = std::vector<double>;
using Nested = std::vector<std::vector<double>>;

class Matrix {
public:
  explicit Matrix(size_t n) : rows_(n), columns_(n), data_(n * n) {}
  size_t rows() const { return rows_; }
  size_t columns() const { return columns_; }
  double &operator()(size_t i, size_t j) { return data_[i * columns_ + j]; }
  double operator()(size_t i, size_t j) const { return data_[i * columns_ + j]; }
  Flat &flat() { return data_; }

private:
  size_t rows_, columns_;
  Flat data_;
};

struct Operand {
  Matrix matrix;
  Flat &flat = matrix.flat();
  Nested nested;
  unsigned seed;

  Operand(size_t n, unsigned seed) : matrix(n), nested(n, Flat(n)), seed(seed) {}

  void reset() {
    spelling_fill(flat.data(), flat.size(), seed);
    for (size_t i = 0; i < nested.size(); i++)
      spelling_fill(nested[i].data(), nested.size(), seed + i * nested.size());
  }

  void digest(const char *name, bool from_nested) {
    for (size_t i = 0; from_nested && i < nested.size(); i++)
      memcpy(&matrix(i, 0), nested[i].data(), nested.size() * sizeof(double));
    bench_digest_f64(name, flat.data(), flat.size());
  }
};
