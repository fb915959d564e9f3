// Nests over vector types and in coroutines give the same bits.

// RUN: %plain-clang -std=c++20 --driver-mode=g++ -O3 %s -o %t.plain
// RUN: %t.plain > %t.expected
// DEFINE: %{options} = -polly-process-unprofitable -polly-codegen-perf-monitoring
// DEFINE: %{compare} = %clangxx -std=c++20 -O3 -g %s -o %t 2>&1 | count 0 \
// DEFINE:   && %t 2> %t.monitor | diff %t.expected -
// RUN: env POLLY_RS_OPTIONS='%{options}' %{compare}
// RUN: FileCheck %s --check-prefixes=VECTORS,COROUTINE < %t.monitor
// RUN: env POLLY_RS_OPTIONS='%{options} -polly-position=early' %{compare}
// RUN: FileCheck %s --check-prefix=VECTORS < %t.monitor

// VECTORS-DAG:   vectors{{.*}}: new=1
// COROUTINE-DAG: steps{{.*}}: new={{[1-9]}}

#include <coroutine>
#include <cstdio>

#define FOR(i) for (long i = 0; i < n; i++)
using Pair = double __attribute__((vector_size(16)));

[[gnu::noinline]] void vectors(long n, Pair *C, const Pair *A, const Pair *B) {
  FOR(i) FOR(j) FOR(k) C[i * n + j] += A[i * n + k] * B[k * n + j];
}

struct Task {
  struct promise_type {
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<> handle;
};

[[gnu::noinline]] Task steps(long n, double *C, const double *A, const double *B) {
  for (;;) {
    FOR(i) FOR(j) FOR(k) C[i * n + j] += A[i * n + k] * B[k * n + j];
    co_await std::suspend_always{};
  }
}

constexpr long N = 19;
Pair A[N * N], B[N * N], C[N * N];
double X[N * N], Y[N * N], Z[N * N];

int main() {
  for (long i = 0; i < N * N; i++) {
    X[i] = 1.0 / (i + 1), Y[i] = 0.3 * (i % 11);
    A[i] = Pair{X[i], Y[i]}, B[i] = Pair{Y[i], -X[i]};
  }
  vectors(N, C, A, B);
  Task task = steps(N, Z, X, Y);
  for (int step = 0; step < 3; step++) {
    task.handle.resume();
    X[step] = Z[step];
  }
  task.handle.destroy();
  for (long i = 0; i < N * N; i++)
    std::printf("%a %a %a\n", C[i][0], C[i][1], Z[i]);
}
