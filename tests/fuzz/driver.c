/* Runs one generated program (the first, or the one that the argument selects) in each of its
 * circumstances, and prints a hash of all its memory. It is built once, without the plugin. */
#include "memory.h"

#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

static jmp_buf escape;
static uint64_t observed;
static int final_errno, failures;

static uint64_t mix(uint64_t hash, uint64_t bits) {
  hash = (hash ^ bits) * 0x9e3779b97f4a7c15ull;
  return hash ^ hash >> 32;
}

void fail(void) { longjmp(escape, 1); }

void observe_integer(uint64_t value) { observed = mix(observed + 1, value); }

void observe_real(double value) {
  uint64_t bits = 0;
  if (!isnan(value))
    memcpy(&bits, &value, sizeof bits);
  observe_integer(bits);
}

static double initial_real(const struct run *run, const struct block *block, uint64_t bits) {
  static const double special[] = {0.0, -0.0, 0.0, -0.0, 0.0, -0.0, 1.0, -1.0, INFINITY, NAN};
  double value = (double)(int64_t)bits * 0x1p-63;
  if (block->contents == SPARSE && (long)(bits % 64) < block->limit)
    return bits & 64 ? 0.0 : -0.0;
  switch (run->data) {
  case MODEST_DATA:
    return value / 64;
  case SPECIAL_DATA:
    return bits % 4 ? value : special[(bits >> 8) % (bits % 256 ? 8 : 10)];
  case TINY_DATA:
    return value * (block->element == F64 ? 1e-307 : 1e-37);
  default:
    return value;
  }
}

static uint64_t initial_integer(const struct run *run, const struct block *block, long cell,
                                uint64_t bits) {
  uint64_t top = (1ull << (8 * element_size[block->element] - 1)) - 1;
  switch (block->contents) {
  case SPARSE:
    return (long)(bits % 64) < block->limit ? 0 : 1 + (bits >> 8) % 3;
  case BELOW:
    return bits % block->limit;
  case EXTREME:
    return bits % 4 ? (bits >> 8) % 100 : top + (bits >> 8) % 4 - 1;
  case ASCENDING:
    return cell * block->limit / 2 + bits % (block->limit / 2 + 1);
  default:
    return run->data == MODEST_DATA ? bits % 8 - 3 : bits;
  }
}

static unsigned char *address(const struct area *areas, struct pointer pointer) {
  unsigned char *origin = areas[pointer.block].origin;
  return origin ? origin + pointer.offset : NULL;
}

static uint64_t initial_row(const struct block *block, const struct area *areas, long row) {
  if (block->contents == SCATTERED_ROWS && row >= 0 && row < block->limit)
    row = (row + 1) * 1000003 % block->limit;
  if (block->contents == REPEATED_ROWS && row == block->limit - 2)
    row /= 2;
  return (uintptr_t)address(areas, block->to) + row * block->pitches[0];
}

void fill(const struct run *run, const struct area *areas, int index, long from, long to) {
  const struct block *block = &run->blocks[index];
  unsigned char *origin = areas[index].origin;
  if (block->contents == DESCRIPTOR) {
    const long *sizes = run->parameters;
    struct view_uint8_t view = {address(areas, block->to), {0}, sizes[0], sizes[1], sizes[2]};
    memcpy(view.pitches, block->pitches, sizeof view.pitches);
    memcpy(origin, &view, sizeof view);
    return;
  }
  int size = element_size[block->element];
  uint64_t seed = mix(mix(1, run->parameters[0]), index);
  for (long cell = from / size; cell < to / size; cell++) {
    uint64_t bits = mix(mix(seed, cell), 0);
    if (block->element == F64) {
      ((double *)origin)[cell] = initial_real(run, block, bits);
    } else if (block->element == F32) {
      ((float *)origin)[cell] = (float)initial_real(run, block, bits);
    } else {
      bits = block->contents > DESCRIPTOR ? initial_row(block, areas, cell)
                                          : initial_integer(run, block, cell, bits);
      memcpy(origin + cell * size, &bits, size);
    }
  }
}

static void flush_to_zero(int is_on) {
#ifdef __x86_64__
  _MM_SET_FLUSH_ZERO_MODE(is_on ? _MM_FLUSH_ZERO_ON : _MM_FLUSH_ZERO_OFF);
#endif
}

void call_kernel(const struct program *program, const struct run *run, const struct area *areas) {
  void *arguments[run->argument_count + 1];
  for (int a = 0; a < run->argument_count; a++)
    arguments[a] = address(areas, run->arguments[a].pointer);
  observed = failures = errno = 0;
  flush_to_zero(run->environment == FLUSHTOZERO);
  for (volatile int call = 0; call < run->calls; call++) {
    if (setjmp(escape))
      failures++;
    else
      program->call(run, arguments);
  }
  flush_to_zero(0);
  final_errno = sets_errno ? errno : 0;
}

static uint64_t digest(const struct block *block, struct area area) {
  int size = element_size[block->element];
  uint64_t hash = 1;
  for (long offset = area.low; offset < area.high; offset += size) {
    union {
      uint64_t bits;
      double f64;
      float f32;
    } cell = {0};
    switch (size) {
    case 8:
      memcpy(&cell, area.origin + offset, 8);
      break;
    case 4:
      memcpy(&cell, area.origin + offset, 4);
      break;
    default:
      cell.bits = area.origin[offset] << 8 | area.origin[offset + size - 1];
    }
    /* LLVM leaves the sign and payload of a NaN open. */
    int is_nan = block->element == F64 ? isnan(cell.f64) : block->element == F32 && isnan(cell.f32);
    hash = mix(hash + 1, is_nan ? UINT64_MAX : cell.bits);
  }
  return hash;
}

void print_results(const struct run *run, const struct area *areas) {
  const long *sizes = run->parameters;
  printf("n=%ld m=%ld p=%ld: errno %d, %d failed, observed %016llx, memory", sizes[0], sizes[1],
         sizes[2], final_errno, failures, (unsigned long long)observed);
  for (int b = 0; b < run->block_count; b++)
    if (run->blocks[b].contents < DESCRIPTOR)
      printf(" %08x", (unsigned)digest(&run->blocks[b], areas[b]));
  puts("");
  fflush(stdout);
}

int main(int argc, char **argv) {
  int is_all = argc > 1 && strcmp(argv[1], "all") == 0;
  int first = argc > 1 && !is_all ? atoi(argv[1]) : 0, end = is_all ? program_count : first + 1;
  if (first < 0 || end > program_count)
    return 2;
  for (int index = first; index < end; index++)
    for (int r = 0; r < programs[index].run_count; r++)
      execute(&programs[index], &programs[index].runs[r]);
  return 0;
}
