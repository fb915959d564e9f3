// Item-to-item similarity over the users who rated both, with a vector of vectors.
#include "bench.h"

#include <vector>

using Table = std::vector<std::vector<float>>;

KERNEL void similarity(const Table &ratings, Table &result) {
  for (size_t a = 0; a < result.size(); a++)
    for (size_t b = 0; b < result.size(); b++) {
      float distance = 0;
      int common = 0;
      for (size_t user = 0; user < ratings.size(); user++)
        if (ratings[user][a] > 1 && ratings[user][b] > 1) {
          float difference = ratings[user][a] - ratings[user][b];
          distance += difference * difference;
          common++;
        }
      result[a][b] = common / (1 + distance);
    }
}

int main(int argc, char **argv) {
  size_t users = bench_size(argc, argv, 53, 900), items = bench_size(argc, argv, 31, 340);
  Table ratings(users, std::vector<float>(items)), result(items, std::vector<float>(items));
  for (auto &row : ratings)
    bench_fill_f32(row.data(), items, 5);
  double start = bench_now();
  similarity(ratings, result);
  bench_report(start);
  for (size_t a = 0; a < items; a += 5)
    bench_digest_f32("similarity", result[a].data(), items);
}
