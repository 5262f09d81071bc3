// Linked last into every instrumented executable and library, and private to it. The user's clang
// compiles it at link time, because only clang has preserve_most: with that convention a probe's
// rarely taken call costs the surrounding code no registers.
#include "../abi/module.h"

#define HIDDEN __attribute__((visibility("hidden")))
#define OUT_OF_LINE static __attribute__((preserve_most, noinline, cold))
#if defined(__x86_64__)
#define UNCLOBBERING __attribute__((preserve_most, target("popcnt")))
#else
#define UNCLOBBERING __attribute__((preserve_most))
#endif
#define PROBE HIDDEN UNCLOBBERING

// These make each section start and end on a page boundary, so that the runtime can remap it.
static uint8_t counters_end __attribute__((section("__fairwing_counters"), aligned(FW_PAGE_BYTES)));
static uint16_t sites_end __attribute__((section("__fairwing_marks"), aligned(FW_PAGE_BYTES)));

extern HIDDEN uint8_t __start___fairwing_counters[];
extern HIDDEN uint16_t __start___fairwing_marks[];
extern HIDDEN __attribute__((weak)) const uint8_t __start___fairwing_sites[];
extern HIDDEN __attribute__((weak)) const uint8_t __stop___fairwing_sites[];

HIDDEN struct fw_module __fairwing_module = {
    .counters = __start___fairwing_counters,
    .counters_end = &counters_end,
    .sites = __start___fairwing_marks,
    .sites_end = &sites_end,
    .site_table = __start___fairwing_sites,
    .site_table_end = __stop___fairwing_sites,
};
#define self __fairwing_module

// Weak, so that a library links under -z defs and loads into a program that has no runtime.
#pragma weak __fairwing_announce
extern __attribute__((weak)) uintptr_t __fairwing_stack_top;

// Probes of depth read the stack's top through this.
static uintptr_t no_stack_top;
HIDDEN const uintptr_t *__fairwing_stack = &no_stack_top;

__attribute__((constructor(101))) static void announce_load(void) {
  if (&__fairwing_stack_top) __fairwing_stack = &__fairwing_stack_top;
  if (__fairwing_announce) __fairwing_announce(&self, 1);
}

__attribute__((destructor(101))) static void announce_unload(void) {
  if (__fairwing_announce) __fairwing_announce(&self, 0);
}

OUT_OF_LINE void report_compare(uint64_t a, uint64_t b, uint32_t shape, uint16_t *site,
                                const void *a_origin, const void *b_origin) {
  if (self.hooks)
    self.hooks->compare(a, b, shape, site, a_origin, b_origin);
  else
    *site = FW_SATURATED; // nobody is listening, so close the inlined gate
}

OUT_OF_LINE void report_load(const void *address, uint32_t bits) {
  self.hooks->load(address, bits);
}

// A mark of 0 lets every score through, so that a logged run sees all operands.
static inline int beats(uint32_t score, uint16_t mark) { return score > mark || !mark; }

PROBE void __fairwing_equal(uint64_t a, uint64_t b, uint32_t shape, uint16_t *site) {
  if (__builtin_expect(beats(fw_equal_bits(a, b, shape & FW_WIDTH_MASK), *site), 0))
    report_compare(a, b, shape, site, NULL, NULL);
}

PROBE void __fairwing_order(uint64_t a, uint64_t b, uint32_t shape, uint16_t *site) {
  if (__builtin_expect(a == b || beats(fw_leading_bits(a, b, shape), *site), 0))
    report_compare(a, b, shape, site, NULL, NULL);
}

static __attribute__((noinline)) UNCLOBBERING void test_loaded(uint64_t a, uint64_t b,
                                                               uint32_t shape, uint16_t *site,
                                                               const void *a_origin,
                                                               const void *b_origin) {
  uintptr_t origin = (uintptr_t)a_origin;
  if (origin - self.window_start >= self.window_size) origin = (uintptr_t)b_origin;
  uint16_t mark = 0; // the data of another module has its marks there
  if (origin - self.data_start < self.data_size)
    mark = self.load_marks[FW_PLANE_COMPARE * self.data_size + origin - self.data_start];
  else if (origin - self.window_start >= self.window_size)
    mark = *site;
  if (mark == FW_RETIRED) mark = *site;
  if (mark < FW_SATURATED && __builtin_expect(beats(fw_compare_score(a, b, shape), mark), 0))
    report_compare(a, b, shape, site, a_origin, b_origin);
}

// A comparison with at least one operand that was loaded from somewhere that may be static. The
// usual case, a saturated cell of this module, is settled here with few registers to save.
PROBE void __fairwing_loaded(uint64_t a, uint64_t b, uint32_t shape, uint16_t *site,
                             const void *a_origin, const void *b_origin) {
  uintptr_t offset = (uintptr_t)a_origin - self.window_start < self.window_size
                         ? (uintptr_t)a_origin - self.data_start
                         : (uintptr_t)b_origin - self.data_start;
  if (offset < self.data_size &&
      (int16_t)self.load_marks[FW_PLANE_COMPARE * self.data_size + offset] < (int16_t)FW_RETIRED)
    return;
  test_loaded(a, b, shape, site, a_origin, b_origin);
}

PROBE void __fairwing_load(const void *address, uint32_t bits) {
  uintptr_t offset = (uintptr_t)address - self.data_start;
  if (__builtin_expect(offset >= self.data_size || self.load_marks[offset] < bits, 0))
    report_load(address, bits);
}

PROBE void __fairwing_switch(uint64_t value, uint32_t width, uint16_t *sites,
                             const uint64_t *cases) {
  if (self.hooks) self.hooks->select(value, width, sites, cases);
}

PROBE void __fairwing_extreme(uint64_t value, uint32_t kind, uint16_t *site) {
  if (self.hooks)
    self.hooks->extreme(value, kind, site);
  else
    *site = FW_EXTREME_CLOSED;
}

// Counts by hand, since a sanitizer would judge a call of strlen.
HIDDEN void __fairwing_text(const volatile char *text, uint32_t kind, uint16_t *site) {
  if (*site == FW_EXTREME_CLOSED) return;
  uint64_t length = 0;
  while (text[length]) length++;
  if ((length | 1) >> (*site & FW_EXTREME_CLOSED)) __fairwing_extreme(length, kind, site);
}

// The mark that fw_note_regions would test, or 0 if it takes the runtime to tell.
static inline uint16_t region_mark(const void *a, const void *b, const uint16_t *site) {
  uintptr_t constant = (uintptr_t)b;
  if (constant - self.window_start >= self.window_size) constant = (uintptr_t)a;
  if (constant - self.window_start >= self.window_size) return *site;
  uintptr_t offset = constant - self.data_start;
  if (offset >= self.data_size) return 0;
  uint16_t mark = self.load_marks[FW_PLANE_REGION * self.data_size + offset];
  return mark == FW_RETIRED ? 0 : mark;
}

HIDDEN void __fairwing_region(const uint8_t *a, size_t a_size, const uint8_t *b, size_t b_size,
                              uint32_t flags, uint16_t *site) {
  if (!self.hooks) return;
  if (!(flags & (FW_SEARCHES | FW_STD_STRING | FW_WIDE_TEXT))) {
    uint16_t mark = region_mark(a, b, site);
    if (mark >= FW_SATURATED || !b_size) return;
    // Most comparisons fail at the first byte, whatever its case, and so score 7 at most.
    if (mark >= 7 && (*a | 0x20) != (*b | 0x20)) return;
  }
  self.hooks->region(a, a_size, b, b_size, flags, site);
}

// Weak and under other names, so that a module links without libc and may declare them as it likes.
#define FROM_LIBC(name) extern __attribute__((weak)) void libc_##name(void) __asm__(#name)
FROM_LIBC(memcmp);
FROM_LIBC(bcmp);
FROM_LIBC(strcmp);
FROM_LIBC(strncmp);
FROM_LIBC(strcasecmp);
FROM_LIBC(strncasecmp);

// Before a call through a pointer. Where it has no third argument, `size` has no limit.
HIDDEN void __fairwing_indirect(void (*callee)(void), const uint8_t *a, const uint8_t *b,
                                size_t size, uint16_t *site) {
  if (callee == libc_memcmp || callee == libc_bcmp)
    __fairwing_region(a, size, b, size, 0, site);
  else if (callee == libc_strcmp || callee == libc_strncmp)
    __fairwing_region(a, size, b, size, FW_ENDS_AT_NUL, site);
  else if (callee == libc_strcasecmp || callee == libc_strncasecmp)
    __fairwing_region(a, size, b, size, FW_ENDS_AT_NUL | FW_FOLDS_CASE, site);
}
