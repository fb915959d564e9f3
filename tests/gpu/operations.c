/* Each operation that a kernel spells out or leaves to the device, on all pairs of awkward values.
 * Without -march, products and sums are not fused.
 * compare-flags: -march=x86-64 -fno-math-errno
 * expect-gpu: 3 */
#include "bench.h"
#include <float.h>
#include <math.h>

enum { VALUES = 20, FLOAT_RESULTS = 22, INTEGER_RESULTS = 20 };

#define FLOAT_KERNEL(name, type, f)                                                                  \
  KERNEL void name(int n, type out[FLOAT_RESULTS][VALUES][VALUES], const type *x) {                  \
    for (int i = 0; i < n; i++)                                                                      \
      for (int j = 0; j < n; j++) {                                                                  \
        type a = x[i], b = x[j], magnitude = fabs##f(a) < 1e9f ? fabs##f(a) : 3;                     \
        out[0][i][j] = a * b + a;                                                                    \
        out[1][i][j] = fma##f(a, b, -a);                                                             \
        out[2][i][j] = a / b;                                                                        \
        out[3][i][j] = sqrt##f(a - b);                                                               \
        out[4][i][j] = copysign##f(a, b == b ? b : 1);                                               \
        out[5][i][j] = floor##f(a + b);                                                              \
        out[6][i][j] = ceil##f(a + b);                                                               \
        out[7][i][j] = trunc##f(a + b);                                                              \
        out[8][i][j] = round##f(a + b);                                                              \
        out[9][i][j] = nearbyint##f(a + b);                                                          \
        /* Which of two zeros they give is open, and adding a zero settles it. */                    \
        out[10][i][j] = fmin##f(a, b) + 0;                                                           \
        out[11][i][j] = fmax##f(a, b) + 0;                                                           \
        out[12][i][j] = fmax##f(a * b, 1);                                                           \
        out[13][i][j] = a < b ? a : b;                                                               \
        out[14][i][j] = !(a >= b) + 2 * islessgreater(a, b) + 4 * isunordered(a, b) + 8 * (a != b);  \
        out[15][i][j] = (int)-magnitude + j;                                                         \
        out[16][i][j] = (uint64_t)magnitude * 0x9e3779b97f4a7c15u >> j;                              \
        out[17][i][j] = (int64_t)((uint64_t)magnitude * 0x9e3779b97f4a7c15u << j);                   \
        out[18][i][j] = (float)((double)a * 1.1 + b);                                                \
        out[19][i][j] = (uint8_t)(magnitude < 200 ? magnitude : 7) - j;                              \
        out[20][i][j] = -(a * b);                                                                    \
        out[21][i][j] = rint##f(a * b);                                                              \
      }                                                                                              \
  }
FLOAT_KERNEL(doubles, double, )
FLOAT_KERNEL(floats, float, f)

KERNEL void integers(int n, int64_t out[INTEGER_RESULTS][VALUES][VALUES], const uint64_t *x) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      uint64_t a = x[i], b = x[j];
      int32_t s = a, t = b;
      int16_t p = a, q = b;
      uint8_t u = a, v = b;
      out[0][i][j] = a * b ^ a >> (b & 63);
      out[1][i][j] = s >> (t & 31);
      out[2][i][j] = p / (q | 1) * 1000 + p % (q | 1);
      out[3][i][j] = a / (b | 1) + a % (b | 1);
      out[4][i][j] = (int64_t)a / (int64_t)(b >> 1 | 2) + (s < t ? s : t);
      out[5][i][j] = (uint16_t)(p * q) + (int8_t)(u - v);
      out[6][i][j] = __builtin_elementwise_add_sat(s, t);
      out[7][i][j] = __builtin_elementwise_sub_sat((int64_t)a, (int64_t)b);
      out[8][i][j] = __builtin_elementwise_add_sat(a, b);
      out[9][i][j] = __builtin_elementwise_sub_sat((uint32_t)a, (uint32_t)b);
      out[10][i][j] = __builtin_rotateleft64(a, b) ^ __builtin_rotateright8(u, v);
      out[11][i][j] = __builtin_rotateright32(s, t) + __builtin_rotateleft16(p, q);
      out[12][i][j] = __builtin_bswap64(a + b) ^ __builtin_bswap16(p - q);
      out[13][i][j] = __builtin_bitreverse8(u ^ v);
      out[14][i][j] = __builtin_popcountll(a & b) + 100 * __builtin_popcount(u | v);
      out[15][i][j] = (a & b ? __builtin_clzll(a & b) : 64) + 100 * (s & t ? __builtin_ctz(s & t) : 32);
      out[16][i][j] = abs(p - q) + (p > q ? p : q) + (u < v ? u : v);
      out[17][i][j] = (p < q) + 2 * (u >= v) + 4 * (a > b) + 8 * ((int64_t)a <= (int64_t)b);
      out[18][i][j] = (signed _BitInt(12))(p + q) >> 3;
      out[19][i][j] = (signed _BitInt(40))(a - b) / 7;
    }
}

static double wide[FLOAT_RESULTS][VALUES][VALUES];
static float narrow[FLOAT_RESULTS][VALUES][VALUES];
static int64_t whole[INTEGER_RESULTS][VALUES][VALUES];

__attribute__((optnone)) int main(void) {
  double x[VALUES] = {0.0, -0.0, 1, -1, 0.5, -2.5, 0.49999999999999994, 0.49999997, 1 / 3.0, 3.000001, 4503599627370497.0,
                      8388609, DBL_MIN, -DBL_MIN / 8, FLT_MIN, FLT_MIN / 8, DBL_MAX, FLT_MAX, -INFINITY, NAN};
  uint64_t bits[VALUES] = {0, 1, 2, 31, 64, 127, 128, 255, 0x7fff, 0x8000, INT32_MAX, 1u << 31, UINT32_MAX, INT64_MAX,
                           1ull << 63, -1, -2, -129, 0x0123456789abcdef, 0xfedcba9876543210};
  float y[VALUES];
  for (int i = 0; i < VALUES; i++) y[i] = x[i];
  doubles(VALUES, wide, x), floats(VALUES, narrow, y), integers(VALUES, whole, bits);
  for (int r = 0; r < FLOAT_RESULTS; r++) {
    /* The sign and payload of a NaN are open. */
    for (int i = 0; i < VALUES; i++)
      for (int j = 0; j < VALUES; j++) {
        if (isnan(wide[r][i][j])) wide[r][i][j] = 12345;
        if (isnan(narrow[r][i][j])) narrow[r][i][j] = 12345;
      }
    printf("%d: ", r), bench_digest_i64("doubles", wide[r], VALUES * VALUES);
    printf("%d: ", r), bench_digest_i32("floats", narrow[r], VALUES * VALUES);
  }
  for (int r = 0; r < INTEGER_RESULTS; r++) printf("%d: ", r), bench_digest_i64("integers", whole[r], VALUES * VALUES);
}
