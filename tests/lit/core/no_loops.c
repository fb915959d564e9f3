// A file without loops compiles to the same object as without the plugin.

// RUN: %plain-clang -O3 -g -c %s -o %t.plain.o
// RUN: %clang -O3 -g -c %s -o %t.o
// RUN: cmp %t.plain.o %t.o
// RUN: env POLLY_RS_OPTIONS=-polly-position=early %clang -O3 -g -c %s -o %t.early.o
// RUN: cmp %t.plain.o %t.early.o

static double square(double x) { return x * x; }

double clamped_norm(const double *v, double limit) {
  double norm = square(v[0]) + square(v[1]);
  return norm < limit ? norm : limit;
}
