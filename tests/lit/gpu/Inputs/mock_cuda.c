// The part of NVIDIA's driver that the runtime uses. The N-th module that is loaded is ./module_N.so, and
// the threads of a block take turns from barrier to barrier.
#include <assert.h>
#include <dlfcn.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { SUCCESS, OUT_OF_MEMORY = 2, MOST_THREADS = 256, MOST_ARGUMENTS = 32, STACK_BYTES = 1 << 16 };

struct module {
  void *library;
  const char *ptx;
};
struct function {
  void (*code)();
  int parameters;
};

static _Thread_local void *context;
static size_t allocated;

int cuInit(unsigned flags) { return SUCCESS; }
int cuDeviceGet(int *device, int ordinal) { return *device = 0; }
int cuDeviceGetName(char *name, int size, int device) { return snprintf(name, size, "a mock") < 0; }
int cuDevicePrimaryCtxRetain(void **primary, int device) { return *primary = &allocated, SUCCESS; }
int cuCtxSetCurrent(void *wanted) { return context = wanted, SUCCESS; }
int cuStreamCreate(void **stream, unsigned flags) { return assert(context), *stream = &allocated, SUCCESS; }
int cuStreamSynchronize(void *stream) { return assert(context), SUCCESS; }

int cuMemAlloc_v2(void **buffer, size_t bytes) {
  const char *limit = getenv("MOCK_CUDA_BYTES");
  assert(context && bytes > 0);
  if (limit && allocated + bytes > atol(limit)) return OUT_OF_MEMORY;
  *buffer = memset(malloc(bytes), 0xab, bytes);
  allocated += malloc_usable_size(*buffer);
  return SUCCESS;
}

int cuMemFree_v2(void *buffer) { return allocated -= malloc_usable_size(buffer), free(buffer), SUCCESS; }

int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream) {
  return assert(context && bytes <= malloc_usable_size(to)), memcpy(to, from, bytes), SUCCESS;
}

int cuMemcpyDtoHAsync_v2(void *to, void *from, size_t bytes, void *stream) {
  return assert(context && bytes <= malloc_usable_size(from)), memcpy(to, from, bytes), SUCCESS;
}

int cuModuleLoadData(struct module **module, const char *ptx) {
  static int count;
  char path[32];
  snprintf(path, sizeof path, "./module_%d.so", count++);
  *module = malloc(sizeof **module);
  **module = (struct module){dlopen(path, RTLD_NOW), ptx};
  return assert(context && (*module)->library), SUCCESS;
}

// The PTX says how many parameters the kernel has.
int cuModuleGetFunction(struct function **function, struct module *module, const char *name) {
  char text[64];
  snprintf(text, sizeof text, ".entry %s(", name);
  assert(strstr(module->ptx, text));
  *function = malloc(sizeof **function);
  **function = (struct function){dlsym(module->library, name), 0};
  while (snprintf(text, sizeof text, " %s_param_%d", name, (*function)->parameters), strstr(module->ptx, text))
    (*function)->parameters++;
  return assert((*function)->code && (*function)->parameters <= MOST_ARGUMENTS), SUCCESS;
}

static struct function *running;
static uint64_t a[MOST_ARGUMENTS];
static unsigned block, thread, ended;
static ucontext_t scheduler, threads[MOST_THREADS];

int mock_ctaid(void) { return block; }
int mock_tid(void) { return thread; }
void mock_barrier(void) { swapcontext(&threads[thread], &scheduler); }

#define EIGHT(n) a[n], a[n + 1], a[n + 2], a[n + 3], a[n + 4], a[n + 5], a[n + 6], a[n + 7]
static void run_thread(void) {
  running->code(EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24));
  ended++;
}

int cuLaunchKernel(struct function *function, unsigned blocks, unsigned y, unsigned z, unsigned count,
                   unsigned block_y, unsigned block_z, unsigned shared, void *stream, uint64_t **arguments,
                   void **extra) {
  static char stacks[MOST_THREADS][STACK_BYTES];
  assert(context && blocks > 0 && y * z * block_y * block_z == 1 && count <= MOST_THREADS && !extra);
  running = function;
  for (int i = 0; i < function->parameters; i++) a[i] = *arguments[i];
  for (block = 0; block < blocks; block++) {
    for (thread = 0; thread < count; thread++) {
      getcontext(&threads[thread]);
      threads[thread].uc_stack = (stack_t){.ss_sp = stacks[thread], .ss_size = STACK_BYTES};
      threads[thread].uc_link = &scheduler;
      makecontext(&threads[thread], run_thread, 0);
    }
    for (ended = 0; ended == 0;)
      for (thread = 0; thread < count; thread++) swapcontext(&scheduler, &threads[thread]);
    assert(ended == count && "the threads of a block reach the same barriers");
  }
  return SUCCESS;
}
