// Inlined at link time, a callee's products would be fused in the AVX-512 version alone.
// RUN: %clang --target=x86_64-linux-gnu -O3 -flto -S %s -o - | FileCheck %s
// CHECK-LABEL: define {{.*}} @product.polly_rs.avx512(
// CHECK:       call {{.*}} @shape({{.*}}) #[[CALL:[0-9]+]]
// CHECK:       attributes #[[CALL]] = { noinline

__attribute__((const)) double shape(double, double);

enum { N = 300 };
double a[N][N], b[N][N], c[N][N];

void product(int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        c[i][j] += shape(a[i][k], a[i][k]) * b[k][j];
}
