/* The forward pass of a hidden Markov model over many sequences, with sizes behind a struct. */
#include "bench.h"

#include <assert.h>

typedef struct {
  size_t states;
  float *transition;
} Model;

KERNEL void forward(const Model *model, size_t sequences, size_t length, const float *emission,
                    float *belief, float *work) {
  for (size_t s = 0; s < sequences; s++)
    for (size_t t = 0; t < length; t++) {
      assert(model->states > 0);
      float *alpha = belief + s * model->states, total = 0;
      for (size_t to = 0; to < model->states; to++) {
        float sum = 0;
        for (size_t from = 0; from < model->states; from++)
          sum += alpha[from] * model->transition[from * model->states + to];
        work[to] = sum * emission[(s * length + t) * model->states + to];
        total += work[to];
      }
      for (size_t to = 0; to < model->states; to++)
        alpha[to] = work[to] / total;
    }
}

int main(int argc, char **argv) {
  size_t states = bench_size(argc, argv, 27, 200), sequences = bench_size(argc, argv, 9, 120);
  size_t length = bench_size(argc, argv, 6, 100), beliefs = sequences * states;
  Model model = {states, bench_alloc(4 * states * states)};
  float *emission = bench_alloc(4 * beliefs * length), *belief = bench_alloc(4 * beliefs);
  float *work = bench_alloc(4 * states);
  bench_fill_f32(model.transition, states * states, 1);
  bench_fill_f32(emission, beliefs * length, 1);
  bench_fill_f32(belief, beliefs, 1);
  double start = bench_now();
  forward(&model, sequences, length, emission, belief, work);
  bench_report(start);
  bench_digest_f32("belief", belief, beliefs);
  return 0;
}
