/* The allocator of isl's big numbers. It reports each request, so that their cost can be counted.
 */
#include <stdatomic.h>
#include <stdlib.h>

typedef void (*observer_t)(size_t bytes);
static _Atomic observer_t observer;

void polly_rs_observe_big_numbers(observer_t next) { atomic_store(&observer, next); }

void *polly_rs_allocate_big_number(size_t bytes) {
  observer_t current = atomic_load(&observer);
  if (current)
    current(bytes);
  return malloc(bytes);
}
