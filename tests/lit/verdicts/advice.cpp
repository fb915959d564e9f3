// Each nest gets its verdict and, once the advice is followed, is optimized.
// DEFINE: %{cc} = %clangxx --target=x86_64-linux-gnu -march=haswell -O2 -g -c %s -o %t.o -fno-caret-diagnostics
// RUN: %{cc} -Rpass-missed=polly-rs 2>&1 | FileCheck %s
// RUN: %{cc} -Rpass=polly-rs -DADVICE 2>&1 | FileCheck %s --check-prefix=AFTER

#ifdef ADVICE
#define EITHER(before, after) after
#else
#define EITHER(before, after) before
#endif
#define FOR(i) for (long i = 0; i < n; i++)
#define ARRAYS long n, double *c, double *a, double *b
#define PRODUCT c[i * n + j] += a[i * n + k] * b[k * n + j]

extern "C" {
int printf(const char *, ...);
void *malloc(unsigned long), free(void *), *memmove(void *, const void *, unsigned long), *memset(void *, int, unsigned long);
[[noreturn]] void abort();
}

EITHER(, __attribute__((const))) double weight(long);
void declared_const(ARRAYS) {
  // CHECK: [[@LINE+2]]:3: remark: not optimized: the call to weight may have effects (see {{.*}}:[[@LINE+2]]:{{.*}}__attribute__((const))
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) { double w = weight(i); FOR(j) FOR(k) PRODUCT * w; }
}

EITHER(__attribute__((noinline)), __attribute__((always_inline)) inline) void add(double *to, double term) { *to += term; }
void inlined(ARRAYS) {
  // CHECK: [[@LINE+2]]:3: remark: not optimized: the call to add may have effects{{.*}}always_inline
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) FOR(k) add(&c[i * n + j], a[i * n + k] * b[k * n + j]);
}

void add_elsewhere(double *to, double term) EITHER(;, { *to += term; })
void defined_here(ARRAYS) {
  // CHECK: [[@LINE+2]]:3: remark: not optimized: the call to add_elsewhere {{.*}}, or define it in this file
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) FOR(k) add_elsewhere(&c[i * n + j], a[i * n + k] * b[k * n + j]);
}

void moved_out(ARRAYS) {
  // CHECK: [[@LINE+2]]:3: remark: not optimized: the call to printf {{.*}}; move it out of the loop [
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) { FOR(j) FOR(k) PRODUCT; EITHER(printf("%g", c[i * n]), ); }
}

static double twice(double x) { return 2 * x; }
void by_name(ARRAYS, double (*f)(double)) {
  // CHECK: [[@LINE+2]]:3: remark: not optimized: the call through a function pointer{{.*}}; call the function by its name
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) FOR(k) c[i * n + j] += EITHER(f, twice)(a[i * n + k]) * b[k * n + j];
}

void allocated_before(ARRAYS, double *row, double **rows) {
  // CHECK: [[@LINE+2]]:3: remark: not optimized: it allocates or frees memory{{.*}}; allocate before the nest
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) {
    EITHER(row = (double *)malloc(8 * n), );
    FOR(k) row[k] = a[i * n + k] + 1;
    FOR(j) FOR(k) c[i * n + j] += row[k] * b[k * n + j];
    EITHER(rows[i] = row, );
  }
}

void local_array(ARRAYS, double **latest) {
  EITHER(, double row[n]);
  // CHECK: [[@LINE+2]]:3: remark: not optimized: {{.*}}variable-length{{.*}}before the nest
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) {
    EITHER(double row[n]; *latest = row, );
    FOR(k) row[k] = a[i * n + k] + 1;
    FOR(j) FOR(k) c[i * n + j] += row[k] * b[k * n + j];
  }
}

void ordered(ARRAYS, volatile long *progress) {
  // CHECK: [[@LINE+2]]:3: remark: not optimized: a volatile or atomic access {{.*}}; do it outside the loop
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) { FOR(j) FOR(k) PRODUCT; EITHER(*progress = i, ); }
  *progress = n;
}

void counted(ARRAYS, double end) {
  // CHECK: [[@LINE+2]]:3: remark: not optimized: {{.*}}ends on a floating-point test{{.*}}; count with an integer
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) for (long k = 0; EITHER(k * 0.1 < end, k < n); k++) PRODUCT;
}

void fixed_steps(ARRAYS) {
  // CHECK: [[@LINE+2]]:3: remark: not optimized: {{.*}}its step or a bound is not affine{{.*}}; count in fixed steps
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) for (long k = 1; k < n; EITHER(k *= 3, k += 3)) PRODUCT;
}

void counted_before(ARRAYS, int *more) {
  long rows = 0;
  EITHER(, while (more[rows]) rows++);
  // CHECK: [[@LINE+2]]:3: remark: not optimized: {{.*}}ends on values read from more{{.*}}; count the iterations before
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  for (long i = 0; EITHER(more[i], i < rows); i++) FOR(j) FOR(k) PRODUCT;
}

void padded(ARRAYS, int *length) {
  // CHECK: [[@LINE+2]]:3: remark: not optimized: the bounds of an inner loop come from values read from length{{.*}} pad
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) for (long k = 0; k < EITHER(length[j], n); k++) PRODUCT;
}

void tested_apart(ARRAYS) {
  EITHER(, FOR(i) if (a[i] < 0) return);
  // CHECK: [[@LINE+2]]:3: remark: not optimized: the loop can be left early, depending on data (values read from a){{.*}}of its own
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) FOR(k) { EITHER(if (a[k] < 0) return, ); PRODUCT; }
}

void checked_apart(ARRAYS) {
  EITHER(, FOR(i) if (a[i] < 0) abort());
  // CHECK: [[@LINE+2]]:3: remark: not optimized: a check in it can fail, depending on data{{.*}}; make the check in a loop
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) FOR(k) { EITHER(if (a[k] < 0) abort(), ); PRODUCT; }
}

void folded_exit(ARRAYS) {
  // CHECK: [[@LINE+2]]:3: remark: not optimized: {{.*}}left early{{.*}}; fold that exit into its bound
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) for (long k = 0; k < EITHER(n, j + 1); k++) { PRODUCT; EITHER(if (k == j) break; c[i * n + j] *= 2, ); }
}

void fixed_base(ARRAYS, long *gap) {
  // CHECK: [[@LINE+2]]:3: remark: not optimized: an address comes from {{.*}}changes inside the nest{{.*}}; index from a fixed base
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) { FOR(j) FOR(k) PRODUCT; EITHER(a = gap[i] ? a : b, ); }
}

void one_array(ARRAYS, double ****cells) {
  // CHECK: [[@LINE+2]]:3: remark: not optimized: an address comes from a pointer that is read from cells{{.*}}; keep the data in one array
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) FOR(k) c[i * n + j] += a[i * n + k] * EITHER(cells[k][j][i][0], b[k * n + j]);
}

void restricted(long n, double *EITHER(, __restrict) c, double *EITHER(, __restrict) a, double *b, long *pick) {
  // CHECK: [[@LINE+2]]:3: remark: not optimized: a subscript of a depends on data (values read from pick){{.*}} restrict
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) FOR(k) c[i * n + j] += a[pick[pick[i]] * n + k] * b[k * n + j];
}

void not_from_data(long n, double *EITHER(, __restrict) c, double *EITHER(, __restrict) a, double *b) {
  // CHECK: [[@LINE+2]]:3: remark: not optimized: a subscript of a has no bounds that are known before the nest{{.*}} restrict
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) FOR(k) c[i * n + j] += a[(i ^ n) * n + k] * b[k * n + j];
}

#define CASE(n) case n: w = a[n * n]; break;
#define MORE_CASES CASE(12) CASE(14) CASE(17) CASE(21) CASE(26)
void switched(ARRAYS, unsigned char *kind, double *table) {
  // CHECK: [[@LINE+2]]:3: remark: not optimized: a switch{{.*}}look the values up in a table
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) FOR(k) {
    double w = EITHER(0, table[kind[k]]);
    EITHER(switch (kind[k]) { case 1: w = table[4]; break; case 5: w = a[0]; break; case 9: w = b[0]; break; MORE_CASES }, );
    PRODUCT * w;
  }
}

void copied(ARRAYS, double *other) {
  // CHECK: [[@LINE+2]]:3: remark: not optimized: it copies between ranges that may overlap{{.*}}; copy to another array
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) { FOR(j) FOR(k) PRODUCT; EITHER(memmove(other, other + 1, 8 * n), FOR(k) other[i * n + k] = a[i * n + k + 1]); }
}

void without_pragma(ARRAYS) {
  // CHECK: [[@LINE+2]]:3: remark: not optimized: a loop pragma {{.*}}; remove the pragma
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) EITHER(_Pragma("clang loop distribute(enable)"), ) FOR(k) PRODUCT;
}

void checked_sum(long n, int *c, int *a, int *b) {
  // CHECK: [[@LINE+2]]:3: remark: not optimized: arithmetic that tests for overflow {{.*}}; use plain arithmetic
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) FOR(k) EITHER(c[0] |= __builtin_add_overflow(c[i * n + j], a[i * n + k] * b[k * n + j], &c[i * n + j]), PRODUCT);
}

void untangled(ARRAYS, int *skip) {
  // CHECK: remark: not optimized: the loop has a jump into its middle{{.*}}; write it with for and if
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) {
    long k = 0;
    EITHER(if (skip[j]) goto middle, );
    for (; k < n; k++) { PRODUCT; EITHER(middle: c[i * n + j] *= b[k], ); }
  }
}

void local_size(ARRAYS, long *stride, int *wanted) {
  EITHER(, long step = *stride);
  // CHECK: [[@LINE+2]]:3: remark: not optimized: a size or pointer is read from memory under a condition{{.*}}local variable
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) FOR(k) if (wanted[k]) c[i * n + j] += a[i * n + k] * b[k * EITHER(*stride, step) + j];
}

void wide_index(ARRAYS) {
  // CHECK: [[@LINE+2]]:3: remark: not optimized: an index wraps around{{.*}}; compute it in long
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) for (EITHER(unsigned, long) k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[(k - 1) * n + j];
}

double first_weight();
void static_before(ARRAYS) {
  EITHER(, static const double w = first_weight());
  // CHECK: [[@LINE+2]]:3: remark: not optimized: {{.*}}static local variable{{.*}}; declare the variable before the nest
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) FOR(k) { EITHER(static const double w = first_weight(), ); PRODUCT * w; }
}

void quotient(long n, _Complex double *c, _Complex double *a, _Complex double *b) {
  // CHECK: [[@LINE+2]]:3: remark: not optimized: a complex division {{.*}}; write it out in real and imaginary parts
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) FOR(k) {
#ifdef ADVICE
    double p = __real__ a[i * n + k], q = __imag__ a[i * n + k], r = __real__ b[k * n + j], s = __imag__ b[k * n + j];
    __real__ c[i * n + j] += (p * r + q * s) / (r * r + s * s);
    __imag__ c[i * n + j] += (q * r - p * s) / (r * r + s * s);
#else
    c[i * n + j] += a[i * n + k] / b[k * n + j];
#endif
  }
}

void plain_loop(ARRAYS) {
  typedef double Four __attribute__((vector_size(32), aligned(8)));
  // CHECK: [[@LINE+2]]:3: remark: not optimized: {{.*}}vector{{.*}}; write the plain loop
  // AFTER: [[@LINE+1]]:3: remark: optimized:
  FOR(i) FOR(j) FOR(k) { PRODUCT; EITHER(*(Four *)c = __builtin_ia32_haddpd256(*(Four *)a, *(Four *)b), ); }
}
