// The nest's large work array takes turns on the stack with one outside.
#include <stdio.h>
#define M 600000
double A[512][512], Y[512];
__attribute__((noinline)) void use(double *p, int n) {
  for (int i = 0; i < n; i++) p[i] = i;
  printf("%g\n", p[n / 2]);
}
__attribute__((noinline)) void f(int n) {
  for (int i = 0; i < n; i++) {
    double t[M];
    for (int j = 0; j < n; j++) t[j] = A[j][i] * 2;
    double s = 0;
    for (int j = 0; j < n; j++) s += t[j] * t[n - 1 - j];
    Y[i] = s;
  }
  {
    double u[M];
    use(u, n);
  }
}
int main() {
  volatile int n = 512;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) A[i][j] = i + j;
  f(n);
  printf("%g\n", Y[5]);
}
