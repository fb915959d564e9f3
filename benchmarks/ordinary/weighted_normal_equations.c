/* The normal equations of weighted least squares, with matrices as tables of rows. */
#include "bench.h"

KERNEL void normal_equations(int samples, int terms, double **design, const double *weight,
                             const double *observed, double **alpha, double *beta) {
  for (int p = 0; p < terms; p++) {
    for (int q = 0; q <= p; q++) {
      double sum = 0;
      for (int s = 0; s < samples; s++)
        sum += weight[s] * design[s][p] * design[s][q];
      alpha[p][q] = alpha[q][p] = sum;
    }
    beta[p] = 0;
    for (int s = 0; s < samples; s++)
      beta[p] += weight[s] * design[s][p] * observed[s];
  }
}

SUPPORT double **matrix(int rows, int columns) {
  double **table = bench_alloc(rows * sizeof *table);
  for (int i = 0; i < rows; i++)
    bench_fill_f64(table[i] = bench_alloc(columns * sizeof(double)), columns, 1);
  return table;
}

int main(int argc, char **argv) {
  int samples = bench_size(argc, argv, 71, 3000), terms = bench_size(argc, argv, 29, 320);
  double **design = matrix(samples, terms), **alpha = matrix(terms, terms);
  double **vectors = matrix(2, samples), *beta = *matrix(1, terms);
  double start = bench_now();
  normal_equations(samples, terms, design, vectors[0], vectors[1], alpha, beta);
  bench_report(start);
  for (int p = 0; p < terms; p += 7)
    bench_digest_f64("alpha", alpha[p], terms);
  bench_digest_f64("beta", beta, terms);
  return 0;
}
