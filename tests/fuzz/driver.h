/* What generated programs share with driver.c, which sets up their memory and runs them. */
#include <stddef.h>
#include <stdint.h>

enum element { F64, F32, I64, I32, I16, I8, U8 };
enum rows { NO_ROWS, ASCENDING, SHUFFLED, REPEATED };
enum { MAX_ARRAYS = 12, PARAMETERS = 6 };

struct array {
  enum element element;
  long count;
  long extents[3];
  /* Which end touches a guard page. */
  int ends_at_guard;
  /* Unless it is -1, the array starts `offset` elements into the array `host`. */
  int host;
  long offset;
  /* Unless it is NO_ROWS, the kernel gets a table of row pointers. */
  enum rows rows;
};

struct run {
  long parameters[PARAMETERS];
  /* Where the loops of a shifted program count from. */
  unsigned long origin;
  /* Mixes zeros of both signs, infinities and NaNs into the data. */
  int special_values;
  /* Keeps integers between -8 and 7, so that signed sums seldom overflow. */
  int small_integers;
  int array_count;
  struct array arrays[MAX_ARRAYS];
};

struct program {
  void (*call)(const struct run *, void **arrays);
  const struct run *runs;
  int run_count;
};

extern const struct program programs[];
extern const int program_count;

/* Leaves the kernel like a failed assertion. The driver then prints the memory. */
_Noreturn void fail(void);
/* These print a scalar that is live after the loops. */
void keep_real(double);
void keep_integer(uint64_t);

static inline long clamp(long x, long last) { return x < 0 ? 0 : x > last ? last : x; }
static inline int clamp_int(int x, int last) { return x < 0 ? 0 : x > last ? last : x; }
