// If the guard of fused nests fails, all of them run as the original. So it must hold in usual runs.
// RUN: %clang -O3 -S -emit-llvm -o /dev/null %s -Rpass=polly-rs 2>&1 | FileCheck %s
// RUN: %clang -O3 -S -emit-llvm -o /dev/null %s -mllvm -polly-print-scops 2> %t
// RUN: FileCheck %s --check-prefix=ROW --implicit-check-not='-5*arg1 + 5 >=' < %t

typedef double Plane[37][37];
typedef double Records[37][37][5];

#define CELLS(count)                                                                                         \
  for (int k = 0; k < nz; k++)                                                                               \
    for (int j = 0; j < ny; j++)                                                                             \
      for (int i = 0; i < count; i++)

// The first nest bounds `nx`. A row that is copied whole must still not be taken for one record.
void copy_between(int nx, int ny, int nz, int mx, Plane *restrict inverse, Records *restrict source,
                  Records *restrict change) {
  // ROW: assume (shape) -5*arg1 + 185 >= 0
  // CHECK: fused_guards.c:[[@LINE+1]]:{{.*}} fused 3 nests
  CELLS(nx) inverse[k][j][i] = 1 / source[k][j][i][0];
  CELLS(nx) for (int m = 0; m < 5; m++) change[k][j][i][m] = source[k][j][i][m];
  CELLS(mx) change[k][j][i][0] += inverse[k][j][i], change[k][j][i][3] -= inverse[k][j][i];
}

void wall_between(int nx, int ny, int nz, int has_wall, Plane *restrict a, Plane *restrict b) {
  // CHECK-NOT: fused_guards.c:[[@LINE+1]]:{{.*}} fused
  CELLS(nx) a[k][j][i] += b[k][j][i];
  if (has_wall)
    for (int j = 0; j < ny; j++)
      for (int i = 0; i < nx; i++) a[0][j][i] *= b[1][j][i];
  CELLS(nx) b[k][j][i] *= a[k][j][i];
}

void no_wall(int nx, int ny, int nz, Plane *restrict a, Plane *restrict b) {
  // CHECK: fused_guards.c:[[@LINE+1]]:{{.*}} fused 2 nests
  CELLS(nx) a[k][j][i] += b[k][j][i];
  CELLS(nx) b[k][j][i] *= a[k][j][i];
}
