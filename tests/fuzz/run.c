/* Gives a kernel exactly the memory that its trace touched, between unmapped pages. With
 * FUZZ_REPEATS=N, it runs N times from the same start, and prints the time of each. */
#include "memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { CANARY = 0xa5, GUARD_PAGES = 16, LOWEST_ADDRESS = 1 << 16, DEADLOCK_SECONDS = 30 };

/* Whole pages, with the guards on both sides left out. */
struct mapping {
  unsigned char *start, *end;
};

static struct mapping map(size_t bytes, uintptr_t hint) {
  size_t page = sysconf(_SC_PAGESIZE), guard = GUARD_PAGES * page;
  size_t size = (bytes + page - 1) / page * page;
  unsigned char *area =
      mmap((void *)hint, size + 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (area == MAP_FAILED || mprotect(area + guard, size, PROT_READ | PROT_WRITE))
    abort();
  return (struct mapping){area + guard, area + guard + size};
}

static void check_canary(const unsigned char *from, const unsigned char *to) {
  for (; from < to; from++)
    if (*from != CANARY) {
      fputs("a store went beside an array\n", stderr);
      abort();
    }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static void execute_here(const struct program *program, const struct run *run) {
  size_t guard = GUARD_PAGES * sysconf(_SC_PAGESIZE);
  struct area areas[run->block_count + 1];
  struct mapping mappings[run->block_count + 1];
  uintptr_t hint = run->low_addresses ? LOWEST_ADDRESS : 0;
  for (int b = 0; b < run->block_count; b++) {
    const struct block *block = &run->blocks[b];
    long bytes = block->high - block->low;
    areas[b] = (struct area){NULL, block->low, block->high};
    if (bytes == 0)
      continue;
    struct mapping pages = mappings[b] = map(bytes, hint);
    unsigned char *first = block->ends_at_guard ? pages.end - bytes : pages.start;
    memset(pages.start, CANARY, first - pages.start);
    memset(first + bytes, CANARY, pages.end - first - bytes);
    areas[b].origin = first - block->low;
    hint = hint ? (uintptr_t)pages.end + guard : 0;
  }
  const char *repeats = getenv("FUZZ_REPEATS");
  for (int left = repeats ? atoi(repeats) : 1; left > 0; left--) {
    for (int b = 0; b < run->block_count; b++)
      if (areas[b].origin)
        fill(run, areas, b, areas[b].low, areas[b].high);
    double start = now();
    call_kernel(program, run, areas);
    if (repeats)
      fprintf(stderr, "seconds=%.9f\n", now() - start);
  }
  print_results(run, areas);
  for (int b = 0; b < run->block_count; b++)
    if (areas[b].origin) {
      check_canary(mappings[b].start, areas[b].origin + areas[b].low);
      check_canary(areas[b].origin + areas[b].high, mappings[b].end);
      munmap(mappings[b].start - guard, mappings[b].end - mappings[b].start + 2 * guard);
    }
}

void execute(const struct program *program, const struct run *run) {
  if (run->environment != FORKED)
    return execute_here(program, run);
  if (fork() == 0) {
    alarm(DEADLOCK_SECONDS);
    execute_here(program, run);
    _exit(0);
  }
  int status;
  if (wait(&status) < 0 || status != 0) {
    fprintf(stderr, "a forked child ended with status %d\n", status);
    abort();
  }
}
