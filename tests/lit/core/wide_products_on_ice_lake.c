// The offsets of a gather are a product of eight 64-bit lanes, which LLVM 22 cannot always compile here.
// RUN: %clang --target=x86_64-linux-gnu -O3 -march=icelake-server -S %s -o - | FileCheck %s
// RUN: %clang --target=x86_64-linux-gnu -O3 -march=sapphirerapids -S %s -o - | FileCheck %s
// RUN: %clang --target=x86_64-linux-gnu -O3 -march=icelake-server -S %s -o - -mllvm -polly-parallel | FileCheck %s
// CHECK: polly_rs.timing

void moments(int h, int w, float out[h][2], float in[h][w]) {
  for (int y = 0; y < h; y++) {
    float sum = 0, squares = 0;
    for (int x = 1; x < w; x++) sum += in[y][x] - in[y][x - 1] / 2, squares += in[y][x] * in[y][x];
    out[y][0] = sum, out[y][1] = squares;
  }
}
