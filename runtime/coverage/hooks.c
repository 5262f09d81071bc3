#include "hooks.h"
#include "probes.h"
#include "registry.h"
#include <dlfcn.h>
#include <link.h>

#pragma weak dlopen // older systems have it in a library of its own

// Sites are hashed into this many slots for each module. A switch takes a run of them.
enum { HOOKED_SITE_BITS = 16, HOOKED_SITES = 1 << HOOKED_SITE_BITS, MAX_HOOKED_CASES = 1024 };

struct fw_hooked fw_hooked;
static bool hooks_attached;

static struct own_counters {
  uint8_t *start, *shared; // `shared` is NULL until there is a campaign
  uint32_t count;
  enum fw_module_kind kind;
} own_counters[FW_MAX_MODULES];
static uint32_t own_counters_count;

struct segment {
  uintptr_t inside;
  const char *name;
  uintptr_t bias, start, size;
};

static int find_segment(struct dl_phdr_info *info, size_t size, void *argument) {
  (void)size;
  struct segment *segment = argument;
  for (int i = 0; i < info->dlpi_phnum; i++) {
    const ElfW(Phdr) *header = &info->dlpi_phdr[i];
    uintptr_t start = info->dlpi_addr + header->p_vaddr;
    if (header->p_type != PT_LOAD || segment->inside - start >= header->p_memsz) continue;
    *segment = (struct segment){0, info->dlpi_name, info->dlpi_addr, start, header->p_memsz};
    return 1;
  }
  return 0;
}

static __attribute__((noinline)) const struct fw_code *add_code(uintptr_t caller,
                                                                enum fw_module_kind kind) {
  static __thread bool is_adding; // adding calls libc, whose comparisons may be hooked too
  struct segment segment = {.inside = caller};
  if (is_adding || fw_shared->out_of_slots || fw_hooked.count >= FW_MAX_MODULES) return NULL;
  is_adding = true;
  const struct fw_module_row *row = NULL;
  bool is_blocks = kind == FW_MODULE_BLOCKS;
  if (dl_iterate_phdr(find_segment, &segment)) {
    struct fw_module_row wanted = {
        .edge_count = is_blocks ? (uint32_t)(segment.size / FW_CODE_BYTES_PER_BLOCK + 1) : 0,
        .site_count = is_blocks ? 0 : HOOKED_SITES + MAX_HOOKED_CASES + 1,
        .data_address = segment.start - segment.bias};
    row = fw_claim_row(segment.name, kind, &wanted);
  }
  is_adding = false;
  if (!row) return NULL;
  fw_lock_registry();
  struct fw_code *code = &fw_hooked.code[MIN(fw_hooked.count, FW_MAX_MODULES - 1)];
  *code = (struct fw_code){segment.start, segment.size,
                           is_blocks ? row->first_edge : row->first_site, kind};
  __atomic_store_n(&fw_hooked.count, (uint32_t)(code - fw_hooked.code) + 1, __ATOMIC_RELEASE);
  fw_unlock_registry();
  return code;
}

// NULL outside an execution.
static inline const struct fw_code *code_at(uintptr_t caller, enum fw_module_kind kind) {
  if (!hooks_attached || !fw_shared->progress.in_target) return NULL;
  for (uint32_t i = 0; i < fw_hooked.count; i++) {
    const struct fw_code *code = &fw_hooked.code[i];
    if (caller - code->start < code->size && code->kind == kind) return code;
  }
  return add_code(caller, kind);
}

// 0 if there is none.
static inline uint32_t site_at(uintptr_t caller) {
  const struct fw_code *code = code_at(caller, FW_MODULE_COMPARISONS);
  if (!code) return 0;
  return code->first_slot +
         ((uint32_t)(caller - code->start) * 0x9e3779b1 >> (32 - HOOKED_SITE_BITS));
}

EXPORTED void __fairwing_hook_block(uintptr_t caller) {
  const struct fw_code *code = code_at(caller, FW_MODULE_BLOCKS);
  if (!code) return;
  uintptr_t block = (caller - code->start) / FW_CODE_BYTES_PER_BLOCK;
  uint8_t *counter = &fw_shared->counters[code->first_slot + block];
  *counter += *counter < UINT8_MAX - 1;
}

EXPORTED void __fairwing_hook_compare(uintptr_t caller, uint64_t a, uint64_t b, uint32_t shape) {
  uint32_t slot = site_at(caller);
  if (!slot) return;
  uint16_t mark = fw_shared->live[slot];
  if (!mark || (mark < FW_SATURATED && fw_compare_score(a, b, shape) > mark))
    fw_note_compare(slot, a, b, shape, NULL);
}

// `cases` holds the count and the width, and then the values.
EXPORTED void __fairwing_hook_switch(uintptr_t caller, uint64_t value, const uint64_t *cases) {
  uint32_t slot = site_at(caller), count = (uint32_t)MIN(cases[0], MAX_HOOKED_CASES);
  // gcc extends the sign of narrow values, so the full width is the only one that is always right.
  if (slot && count && fw_shared->live[slot + count] < FW_SATURATED)
    fw_note_switch(slot, value, 64, cases + 2, count);
}

EXPORTED void __fairwing_hook_region(uintptr_t caller, const void *a, size_t a_size, const void *b,
                                     size_t b_size, uint32_t flags) {
  uint32_t slot = site_at(caller);
  if (slot) fw_note_regions(slot, a, a_size, b, b_size, flags);
}

static void attach_counters(struct own_counters *own) {
  struct segment segment = {.inside = (uintptr_t)own->start};
  struct fw_module_row wanted = {.edge_count = own->count};
  if (!dl_iterate_phdr(find_segment, &segment)) return;
  const struct fw_module_row *row = fw_claim_row(segment.name, own->kind, &wanted);
  if (row) own->shared = &fw_shared->counters[row->first_edge];
  // Nothing says when such a module is unloaded, so it has to stay.
  if (row && *segment.name && dlopen) dlopen(segment.name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

EXPORTED void __fairwing_hook_counters(uint8_t *start, uint8_t *end, uint32_t kind) {
  for (uint32_t i = 0; i < own_counters_count; i++)
    if (own_counters[i].start == start) return;
  if (start == end || own_counters_count == FW_MAX_MODULES) return;
  struct own_counters *own = &own_counters[own_counters_count++];
  *own = (struct own_counters){start, NULL, (uint32_t)(end - start), kind};
  if (hooks_attached) attach_counters(own);
}

void fw_attach_hooks(void) {
  for (uint32_t i = 0; i < own_counters_count; i++) attach_counters(&own_counters[i]);
  hooks_attached = true;
}

void fw_gather_counters(void) {
  for (uint32_t i = 0; i < own_counters_count; i++) {
    uint8_t *restrict own = own_counters[i].start, *restrict shared = own_counters[i].shared;
    for (uint32_t at = 0, count = shared ? own_counters[i].count : 0; at < count; at++) {
      shared[at] = MAX(shared[at], own[at]);
      // Not a plain zero: that would become a call of memset, which a sanitizer checks.
      own[at] = own[at] > shared[at];
    }
  }
}
