#include "edges.h"
#include "registry.h"

// The compiler lowers these to AVX2, or to pairs of SSE2 or NEON registers.
typedef uint8_t chunk __attribute__((vector_size(32), may_alias));
typedef uint64_t chunk_words __attribute__((vector_size(32), may_alias));
#define INLINE static inline __attribute__((always_inline))

#if defined(__x86_64__)
#include <cpuid.h>
#include <immintrin.h>
#include <stdlib.h>
#endif

// Counters are skipped or handled a cache line at a time.
enum { GROUP_CHUNKS = 2, GROUP_BYTES = GROUP_CHUNKS * sizeof(chunk) };

// The first chunk of each group that the last scan found in use, so nothing walks them all twice.
static uint32_t used[FW_FIRST_SITE_SLOT / GROUP_BYTES + 1], used_count;
static uint64_t pattern_hashes[FW_FIRST_SITE_SLOT / GROUP_BYTES + 1];
static struct fw_patterns last_patterns = {.hashes = pattern_hashes};
static bool scanned;
static uint32_t scans_since_flush;

INLINE bool any_portable(const chunk *bytes) {
  chunk_words words = *(const chunk_words *)bytes;
  return (words[0] | words[1] | words[2] | words[3]) != 0;
}

// Lists without branching: which groups an input uses is too random to predict.
INLINE void list_used(bool (*any)(const chunk *)) {
  const chunk *counters = (const chunk *)fw_shared->counters;
  uint32_t count = 0;
  for (uint32_t i = 0; i < fw_registry->module_count; i++) {
    const struct fw_module_row *row = &fw_registry->modules[i];
    uint32_t end = (row->first_edge + row->edge_count + sizeof(chunk) - 1) / sizeof(chunk);
#pragma GCC unroll 4
    for (size_t at = row->first_edge / sizeof(chunk); at < end; at += GROUP_CHUNKS) {
      const chunk *group = &counters[at];
      chunk all = group[0] | group[1];
      used[count] = (uint32_t)at;
      count += any(&all);
    }
  }
  used_count = count;
}

INLINE void hash_patterns(void) {
  const uint64_t low = 0x0101010101010101, odd = 0x9e3779b97f4a7c15;
  const chunk_words bits = {low, low << 1, low << 2, low << 3}; // one for each counter of a group
  const chunk *counters = (const chunk *)fw_shared->counters;
  const uint32_t count = used_count;
  uint64_t sum = 0;
  for (uint32_t i = 0; i < count; i++) {
    const chunk *group = &counters[used[i]];
    chunk_words taken =
        ((chunk_words)(group[0] != 0) & bits) | ((chunk_words)(group[1] != 0) & bits << 4);
    uint64_t hash = ((taken[0] | taken[1] | taken[2] | taken[3]) + used[i] * odd) * odd;
    sum += pattern_hashes[i] = (hash ^ hash >> 32) * odd;
  }
  last_patterns.sum = sum, last_patterns.count = count;
}

const struct fw_patterns *fw_scanned_patterns(void) { return &last_patterns; }

uint64_t fw_hash_edges(void) {
  list_used(any_portable);
  hash_patterns();
  return last_patterns.sum;
}

uint64_t fw_hash_counts(void) {
  list_used(any_portable);
  uint64_t hash = 0, counts[GROUP_BYTES / sizeof(uint64_t)];
  for (uint32_t i = 0; i < used_count; i++) {
    __builtin_memcpy(counts, &fw_shared->counters[used[i] * sizeof(chunk)], sizeof counts);
    hash = fw_mixed(hash, used[i]);
    for (size_t at = 0; at < COUNT_OF(counts); at++) hash = fw_mixed(hash, counts[at]);
  }
  return hash;
}

// Four steps for each doubling.
static uint8_t breadth_of(uint32_t groups) {
  const uint32_t bits = 31 - (uint32_t)__builtin_clz(groups | 1);
  return (uint8_t)(4 * bits + (groups << 2 >> bits & 3));
}

uint8_t fw_breadth(const struct fw_features *features) {
  uint32_t groups = 0;
  for (uint32_t i = 0; i < features->count && features->slots[i] < FW_FIRST_SITE_SLOT; i++)
    groups += !i || features->slots[i] / GROUP_BYTES != features->slots[i - 1] / GROUP_BYTES;
  return breadth_of(groups);
}

bool fw_is_broadest(const struct fw_features *features) {
  const uint8_t breadth = fw_shared->request.seeks_breadth ? fw_breadth(features) : 0;
  for (uint32_t i = 0; i < features->count && features->slots[i] < FW_FIRST_SITE_SLOT; i++)
    if (breadth > fw_shared->edge_breadths[features->slots[i]]) return true;
  return false;
}

INLINE bool scan_with(bool (*any)(const chunk *)) {
  list_used(any);
  if (fw_shared->samples.is_on) hash_patterns();
  chunk *counters = (chunk *)fw_shared->counters, *recent = (chunk *)fw_shared->recent_hits;
  const chunk *limits = (const chunk *)fw_shared->edge_limits;
  const uint32_t count = used_count;
  const chunk *breadths = (const chunk *)fw_shared->edge_breadths;
  const chunk breadth =
      (chunk){0} + (uint8_t)(fw_shared->request.seeks_breadth ? breadth_of(count) : 0);
  chunk news = {0};
  for (uint32_t i = 0; i < count; i++) {
    size_t first = used[i];
#pragma GCC unroll 2
    for (size_t at = first; at < first + GROUP_CHUNKS; at++) {
      chunk counts = counters[at];
      recent[at] -= (chunk)(counts != 0); // a true lane is -1
      news |= (chunk)(counts > limits[at]) | (counts & (chunk)(breadth > breadths[at]));
    }
  }
  if (any(&news)) return true;
  for (uint32_t i = 0; i < count; i++) {
    chunk *group = &counters[used[i]];
    group[0] = group[1] = (chunk){0};
  }
  return false;
}

static bool scan_portable(void) { return scan_with(any_portable); }
static bool (*scan)(void) = scan_portable;

#if defined(__x86_64__)
__attribute__((target("avx2"))) static inline bool any_avx2(const chunk *bytes) {
  return !_mm256_testz_si256((__m256i)*bytes, (__m256i)*bytes);
}

__attribute__((target("avx2"))) static bool scan_avx2(void) { return scan_with(any_avx2); }

// Asked directly: the compiler's own test needs a support library that the target may not link.
static bool has_avx2(void) {
  unsigned eax, ebx, ecx, edx, saved_state;
  if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !(ecx & bit_OSXSAVE)) return false;
  __asm__("xgetbv" : "=a"(saved_state), "=d"(edx) : "c"(0));
  const unsigned sse_and_avx_registers = 6;
  return (saved_state & sse_and_avx_registers) == sse_and_avx_registers &&
         __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (ebx & bit_AVX2);
}
#endif

void fw_choose_edge_scan(void) {
#if defined(__x86_64__)
  // The variable lets tests run the portable path on any machine.
  if (has_avx2() && !getenv("FAIRWING_PORTABLE_SCAN")) scan = scan_avx2;
#endif
}

bool fw_scan_edges(void) {
  if (++scans_since_flush == UINT8_MAX) fw_flush_hits();
  return scanned = scan();
}

void fw_take_edges(struct fw_features *features) {
  if (!scanned) list_used(any_portable);
  scanned = false;
  for (uint32_t i = 0; i < used_count; i++) {
    uint8_t *group = &fw_shared->counters[used[i] * sizeof(chunk)];
    for (uint32_t offset = 0; features && offset < GROUP_BYTES; offset += sizeof(uint64_t)) {
      uint64_t counts; // both supported processors are little-endian
      memcpy(&counts, group + offset, sizeof counts);
      while (counts) {
        uint32_t lane = (uint32_t)__builtin_ctzll(counts) / 8,
                 edge = used[i] * sizeof(chunk) + offset + lane;
        fw_add_feature(features, edge, fw_shared->counters[edge]);
        counts &= ~((uint64_t)UINT8_MAX << 8 * lane);
      }
    }
    memset(group, 0, GROUP_BYTES);
  }
}

void fw_commit_edge(uint32_t edge, uint32_t count, uint8_t breadth) {
  // The tops of AFL's buckets. search/corpus/features.py has the same steps.
  static const uint8_t tops[] = {1, 2, 3, 7, 15, 31, 127, 255};
  uint32_t bucket = 0;
  fw_shared->edge_breadths[edge] = MAX(fw_shared->edge_breadths[edge], breadth);
  if (count <= fw_shared->edge_limits[edge]) return;
  while (tops[bucket] < count) bucket++;
  fw_shared->edge_limits[edge] = fw_shared->guide & FW_GUIDE_COUNTS ? tops[bucket] : UINT8_MAX;
}

void fw_flush_hits(void) {
  scans_since_flush = 0;
  for (uint32_t i = 0; i < fw_registry->module_count; i++) {
    const struct fw_module_row *row = &fw_registry->modules[i];
    for (uint32_t at = row->first_edge; at < row->first_edge + row->edge_count;
         at += sizeof(chunk)) {
      chunk *recent = (chunk *)&fw_shared->recent_hits[at];
      if (!any_portable(recent)) continue;
      chunk counts = *recent;
      uint64_t *hits = &fw_shared->hits[at];
      for (uint32_t lane = 0; lane < sizeof(chunk); lane++) hits[lane] += counts[lane];
      *recent = (chunk){0};
    }
  }
}
