/* What generated programs share with the code that sets up their memory and runs them.
 *
 * driver.c fills memory, calls a kernel and prints its results. It is linked with trace.c, which finds
 * the bytes that a run touches, or with run.c, which provides those bytes and no others. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum element { F64, F32, I64, I32, I16, I8, U8 };
enum contents {
  ANY,
  SPARSE,
  BELOW,
  EXTREME,
  ASCENDING,
  /* These hold pointers into another block. */
  DESCRIPTOR,
  ASCENDING_ROWS,
  SCATTERED_ROWS,
  REPEATED_ROWS
};
enum data { ORDINARY_DATA, MODEST_DATA, SPECIAL_DATA, TINY_DATA };
enum environment { USUAL, FLUSHTOZERO, FORKED };

struct pointer {
  int block;
  long offset;
};

/* One allocation. Its contents depend on the offset from its origin, not on its address. */
struct block {
  enum contents contents;
  enum element element;
  int alignment;
  /* The bound of its values, its zeros in 64 cells, or the number of its rows. */
  long limit;
  /* Where its pointers lead: rows in bytes apart, or a descriptor's dimensions in cells. */
  struct pointer to;
  long pitches[4];
  /* Accesses to it differ in type, or straddle cells. */
  int is_punned;
  /* Which end touches an unmapped page. */
  int ends_at_guard;
  /* The offsets that the kernel touches. If there are none, the origin is null. */
  long low, high;
};

struct argument {
  struct pointer pointer;
  /* Extents or leading dimensions. */
  long numbers[4];
};

struct run {
  long parameters[7];
  /* Where the loops of a shifted program count from. */
  unsigned long origin;
  enum data data;
  enum environment environment;
  int calls, low_addresses;
  /* Estimates, beyond which a trace gives up. */
  long work, bytes;
  int argument_count, block_count;
  const struct argument *arguments;
  const struct block *blocks;
};

struct program {
  void (*call)(const struct run *, void **arrays);
  const struct run *runs;
  int run_count;
};

extern const struct program programs[];
extern const int program_count, sets_errno;

#ifdef __NO_MATH_ERRNO__
#define SETS_ERRNO 0
#else
#define SETS_ERRNO 1
#endif
#define PROGRAMS(...)                                                                              \
  const struct program programs[] = {__VA_ARGS__};                                                 \
  const int program_count = sizeof programs / sizeof *programs, sets_errno = SETS_ERRNO;
#define KERNEL __attribute__((noinline)) void
#define CALLER __attribute__((noinline, optnone)) static void

/* Leaves the kernel like a failed assertion. The driver then prints the memory. */
_Noreturn void fail(void);
/* These mix a value into a hash, which is printed after the run. */
void observe_real(double);
void observe_integer(uint64_t);

#define MIN_AND_MAX(type)                                                                          \
  static inline type min_##type(type a, type b) { return a < b ? a : b; }                          \
  static inline type max_##type(type a, type b) { return a < b ? b : a; }
#define LAYOUTS(type)                                                                              \
  typedef type __attribute__((aligned(1), may_alias)) unaligned_##type;                            \
  struct record_##type {                                                                           \
    type other, value;                                                                             \
  };                                                                                               \
  struct view_##type {                                                                             \
    type *data;                                                                                    \
    long pitches[4];                                                                               \
    int n, m, p;                                                                                   \
  };
MIN_AND_MAX(double) MIN_AND_MAX(float) MIN_AND_MAX(int64_t) MIN_AND_MAX(int32_t)
MIN_AND_MAX(long) MIN_AND_MAX(int) MIN_AND_MAX(size_t) MIN_AND_MAX(unsigned)
LAYOUTS(double) LAYOUTS(float) LAYOUTS(int64_t) LAYOUTS(int32_t) LAYOUTS(int16_t) LAYOUTS(int8_t)
LAYOUTS(uint8_t)

__attribute__((noinline, unused)) static double helper(double x) { return x < 0 ? -x : x / 3; }
__attribute__((noinline, unused)) static float helperf(float x) { return x < 0 ? -x : x / 3; }

/* A conversion that is defined for every real. */
static inline int saturate(double x) { return (int)max_double(-100, min_double(x * 8, 100)); }

/* A file that does not include their headers may have its own functions with the library's names. */
#ifdef OWN_LIBRARY_NAMES
#define OWN(name)                                                                                  \
  __attribute__((used)) static void name(int *v, int count) { __builtin_trap(); }
OWN(qsort) OWN(malloc) OWN(free) OWN(getpid)
#define ON_HEAP(type, name, size) type name size
#else
static inline void release(void *pointer) { __builtin_free(*(void **)pointer); }
#define ON_HEAP(type, name, size)                                                                  \
  __attribute__((cleanup(release))) type *name = __builtin_malloc(sizeof(type size))
#endif
