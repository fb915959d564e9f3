// Delay-and-sum beamforming of an antenna array: the power of each beam over time, in std::complex.
#include "bench.h"

#include <complex>
#include <vector>

using Complex = std::complex<float>;

KERNEL void beam_power(int beams, int antennas, int samples, const std::vector<Complex> &steering,
                       const std::vector<Complex> &signal, std::vector<float> &power) {
  for (int b = 0; b < beams; b++)
    for (int t = 0; t < samples; t++) {
      Complex sum = 0;
      for (int a = 0; a < antennas; a++)
        sum += std::conj(steering[b * antennas + a]) * signal[a * samples + t];
      power[b * samples + t] = sum.real() * sum.real() + sum.imag() * sum.imag();
    }
}

int main(int argc, char **argv) {
  int beams = bench_size(argc, argv, 21, 360), antennas = bench_size(argc, argv, 18, 192);
  int samples = bench_size(argc, argv, 50, 3000);
  std::vector<Complex> steering(beams * antennas), signal(antennas * samples);
  std::vector<float> power(beams * samples);
  bench_fill_f32(steering.data(), 2 * steering.size(), 1);
  bench_fill_f32(signal.data(), 2 * signal.size(), 1);
  double start = bench_now();
  beam_power(beams, antennas, samples, steering, signal, power);
  bench_report(start);
  bench_digest_f32("power", power.data(), power.size());
}
