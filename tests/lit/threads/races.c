// ThreadSanitizer finds no race in the textbook programs. No -march: it does not see wider accesses.
// REQUIRES: libomp, tsan
// DEFINE: %{build} = env POLLY_RS_OPTIONS='-polly-parallel -polly-parallel-force -polly-process-unprofitable -polly-codegen-perf-monitoring' \
// DEFINE:   %clang -O2 -g -fsanitize=thread -fopenmp -I%corpus -lm -o %t
// DEFINE: %{run} = env OMP_NUM_THREADS=3 OMP_TOOL_LIBRARIES=%archer TSAN_OPTIONS=ignore_noninstrumented_modules=1 setarch -R %t small
// RUN: bash -ec "for program in %corpus/textbook/*.c; do %{build} \$program; %{run} 2>&1; done" > %t.log
// RUN: FileCheck %s --check-prefix=CLEAN --implicit-check-not=ThreadSanitizer < %t.log
// CLEAN-COUNT-24: new={{[1-9]}}

// It does find one that is planted in our threads, by a function that only claims to have no effects.
// RUN: %{build} %s
// RUN: not %{run} 2>&1 | FileCheck %s --check-prefix=PLANTED
// PLANTED: ThreadSanitizer: data race
// PLANTED: polly_rs.threads

static int calls;
__attribute__((noinline, optnone)) static void count(void) { calls++; }
__attribute__((const, noinline, optnone)) double twice(double x) { return count(), 2 * x; }

__attribute__((noinline)) void kernel(int n, double a[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      a[i][j] = twice(a[i][j]);
}

int main(int argc, char **argv) {
  static double a[900][900];
  kernel(898 + argc, a);
}
