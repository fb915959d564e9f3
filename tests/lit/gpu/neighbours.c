// An offloaded nest leaves alone what is not its own: the gaps of its arrays, and the state of the process.
// RUN: %clang -O2 %offload %any-size %s -lm -pthread -o %t
// RUN: %pocl POLLY_RS_GPU_LOG=1 %t 2>&1 | grep -v ': step ' | FileCheck %s
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROWS = 4, COLUMNS = 100 };
static long page, pitch;
static double *grid;
static atomic_int is_done;

__attribute__((noinline)) void add(long rows, long columns, long pitch, double *a, double step) {
  for (long i = 0; i < rows; i++)
    for (long j = 0; j < columns; j++) a[i * pitch + j] += step;
}

__attribute__((optnone)) static void run(const char *title) {
  fprintf(stderr, "%s\n", title);
  double before = grid[0];
  errno = EINTR;
  add(ROWS, COLUMNS, pitch, grid, 1);
  assert(errno == EINTR);
  for (long i = 0; i < ROWS; i++)
    for (long j = 0; j < COLUMNS; j++) assert(grid[i * pitch + j] == before + 1);
}

static void *count_in_gap(void *unused) {
  volatile double *cell = &grid[COLUMNS];
  for (double count = 0; !is_done; *cell = ++count) assert(*cell == count);
  return NULL;
}

static void *run_cancelled(void *unused) {
  pthread_cancel(pthread_self());
  add(ROWS, COLUMNS, pitch, grid, 1);
  return grid;
}

__attribute__((optnone)) int main(void) {
  page = sysconf(_SC_PAGESIZE), pitch = 2 * page / sizeof(double);
  grid = mmap(NULL, 2 * ROWS * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  void *gap = (char *)grid + page, *result;
  pthread_t other;

  // CHECK: another thread writes a gap
  // CHECK: ran on the device
  pthread_create(&other, NULL, count_in_gap, NULL);
  run("another thread writes a gap");
  is_done = 1;
  pthread_join(other, NULL);

  // CHECK-NEXT: a gap is read-only
  // CHECK-NEXT: ran on the device
  mprotect(gap, page, PROT_READ);
  run("a gap is read-only");

  // CHECK-NEXT: a gap is unmapped
  // CHECK-NEXT: stays on the CPU: the span of an array includes unmapped memory
  mprotect(gap, page, PROT_NONE);
  run("a gap is unmapped");
  mprotect(gap, page, PROT_READ);

  // CHECK-NEXT: rounding upward
  // CHECK-NEXT: in a child
  fesetround(FE_UPWARD);
  run("rounding upward");
  fesetround(FE_TONEAREST);
  int status;
  if (fork() == 0) alarm(20), run("in a child"), _exit(0);
  assert(wait(&status) > 0 && status == 0);

  // The nest has no point at which a thread can be cancelled.
  // CHECK-NEXT: ran on the device
  pthread_create(&other, NULL, run_cancelled, NULL);
  pthread_join(other, &result);
  assert(result == grid);

  for (int signal = 1; signal < 32; signal++) {
    struct sigaction action;
    sigaction(signal, NULL, &action);
    assert(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
  }
  // CHECK-NEXT: new=5 original=0 {{.*}}gpu=3
}
