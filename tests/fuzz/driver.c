/* Runs one generated program (the first, or the one that the argument selects) at each of its
 * sizes, and prints a hash of every array. It is built once, without the plugin. */
#include "driver.h"

#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const size_t element_size[] = {8, 4, 8, 4, 2, 1, 1};
enum { CANARY = 0xa5 };

static jmp_buf escape;
static uint64_t state = 1;

static uint64_t next_random(void) {
  state = state * 6364136223846793005ull + 1442695040888963407ull;
  return state ^ state >> 29;
}

void fail(void) { longjmp(escape, 1); }

void keep_real(double value) {
  int saved = errno;
  printf("scalar %a\n", isnan(value) ? NAN : value);
  errno = saved;
}

void keep_integer(uint64_t value) {
  int saved = errno;
  printf("scalar %llx\n", (unsigned long long)value);
  errno = saved;
}

/* Whole pages between two inaccessible areas. `data` touches one of these. */
struct block {
  unsigned char *pages, *data;
  size_t page_bytes, bytes;
};

static struct block allocate(size_t bytes, int ends_at_guard) {
  size_t page = sysconf(_SC_PAGESIZE), guard = 16 * page;
  size_t page_bytes = (bytes + page - 1) / page * page;
  unsigned char *area =
      mmap(0, page_bytes + 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (area == MAP_FAILED || mprotect(area + guard, page_bytes, PROT_READ | PROT_WRITE))
    abort();
  unsigned char *pages = memset(area + guard, CANARY, page_bytes);
  return (struct block){pages, pages + (ends_at_guard ? page_bytes - bytes : 0), page_bytes, bytes};
}

static double random_real(int special_values) {
  static const double special[] = {0.0, -0.0, 0.0, -0.0, 0.0, -0.0, 1.0, -1.0, INFINITY, NAN};
  uint64_t bits = next_random();
  if (special_values && bits % 4 == 0)
    return special[next_random() % (bits % 256 ? 8 : 10)];
  return (double)(bits >> 11) * 0x1p-52 - 1;
}

static void fill(struct block block, enum element element, const struct run *run) {
  size_t size = element_size[element];
  for (size_t i = 0; i < block.bytes / size; i++) {
    if (element == F64) {
      ((double *)block.data)[i] = random_real(run->special_values);
    } else if (element == F32) {
      ((float *)block.data)[i] = (float)random_real(run->special_values);
    } else {
      uint64_t bits = run->small_integers ? next_random() % 16 - 8 : next_random();
      memcpy(block.data + i * size, &bits, size);
    }
  }
}

/* Covers the whole pages, so that a stray store beside the array shows too. */
static uint64_t digest(struct block block, enum element element) {
  /* LLVM leaves the sign and payload of a NaN open. */
  for (size_t i = 0; i < block.bytes / element_size[element]; i++) {
    if (element == F64 && isnan(((double *)block.data)[i]))
      ((double *)block.data)[i] = NAN;
    if (element == F32 && isnan(((float *)block.data)[i]))
      ((float *)block.data)[i] = NAN;
  }
  uint64_t hash = 14695981039346656037ull;
  for (size_t i = 0; i < block.page_bytes; i += 8) {
    uint64_t bits;
    memcpy(&bits, block.pages + i, 8);
    hash = (hash ^ bits) * 1099511628211ull;
    hash ^= hash >> 32;
  }
  return hash;
}

static void *row_table(const struct array *array, char *data) {
  long count = array->extents[0];
  char **rows = (char **)allocate(count * sizeof *rows, array->ends_at_guard).data;
  for (long i = 0; i < count; i++) {
    long other = array->rows == ASCENDING ? i : (long)(next_random() % (i + 1));
    rows[i] = rows[other];
    rows[other] = data + i * array->extents[1] * element_size[array->element];
  }
  if (array->rows == REPEATED && count > 1)
    rows[next_random() % (count - 1)] = rows[count - 1];
  return rows;
}

static void execute(const struct program *program, const struct run *run) {
  struct block blocks[MAX_ARRAYS];
  void *arguments[MAX_ARRAYS];
  for (int a = 0; a < run->array_count; a++) {
    const struct array *array = &run->arrays[a];
    size_t size = element_size[array->element];
    blocks[a] = allocate(array->count * size, array->ends_at_guard);
    fill(blocks[a], array->element, run);
    void *data = array->host < 0 ? blocks[a].data : blocks[array->host].data + array->offset * size;
    arguments[a] = array->rows == NO_ROWS ? data : row_table(array, data);
  }
  errno = 0;
  if (setjmp(escape))
    puts("failed");
  else
    program->call(run, arguments);
  printf("errno %d\n", errno);
  for (int a = 0; a < run->array_count; a++)
    printf("run %d array %c %016llx\n", (int)(run - program->runs), 'A' + a,
           (unsigned long long)digest(blocks[a], run->arrays[a].element));
}

int main(int argc, char **argv) {
  int index = argc > 1 ? atoi(argv[1]) : 0;
  if (index < 0 || index >= program_count)
    return 2;
  for (int r = 0; r < programs[index].run_count; r++)
    execute(&programs[index], &programs[index].runs[r]);
  return 0;
}
