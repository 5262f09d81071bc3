#include "blocks.h"
#include <sys/mman.h>

OPTIONAL int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, size_t),
                                                       void (*)(const volatile void *));

enum {
  MAX_BLOCKS = 1 << 20, // later ones are not followed
  BUCKETS = 1 << 15,
  SCANNED_BYTES = 1 << 14, // of a block; the rest of a large one is seldom pointers
  DIGESTED_BYTES = 1 << 9,
};

struct block {
  uintptr_t start;
  size_t size;
  uint32_t next; // in its bucket
  uint32_t scan; // the last one that reached it
  bool is_live;
};

// Mapped, so that LeakSanitizer does not take it for the program's own pointers. A bucket is never
// emptied: it counts only if the block that it names hashes to it.
static struct {
  uint32_t buckets[BUCKETS];
  struct block blocks[MAX_BLOCKS];
  uint32_t waiting[MAX_BLOCKS];
} *heap;
static uint32_t block_count, scan_count;
static uintptr_t lowest, highest;
static bool is_watching, is_locked;

static void lock(void) {
  while (__atomic_exchange_n(&is_locked, true, __ATOMIC_ACQUIRE)) syscall(SYS_sched_yield);
}

static void unlock(void) { __atomic_store_n(&is_locked, false, __ATOMIC_RELEASE); }

static uint32_t bucket_of(uintptr_t start) { return (start >> 4 ^ start >> 19) % BUCKETS; }

static uint32_t first_in(uint32_t bucket) {
  const uint32_t block = heap->buckets[bucket];
  return block < block_count && bucket_of(heap->blocks[block].start) == bucket ? block
                                                                               : FW_NO_BLOCK;
}

static uint32_t block_at(uintptr_t start) {
  uint32_t block = first_in(bucket_of(start));
  while (block != FW_NO_BLOCK && heap->blocks[block].start != start)
    block = heap->blocks[block].next;
  return fw_block_is_live(block) ? block : FW_NO_BLOCK;
}

void fw_note_allocation(const volatile void *pointer, size_t size) {
  if (!is_watching || !pointer) return;
  const uintptr_t start = (uintptr_t)pointer;
  lock();
  if (block_count < MAX_BLOCKS) {
    uint32_t next = first_in(bucket_of(start));
    while (next != FW_NO_BLOCK && !heap->blocks[next].is_live) next = heap->blocks[next].next;
    heap->blocks[block_count] = (struct block){start, size, next, 0, true};
    heap->buckets[bucket_of(start)] = block_count++;
    lowest = MIN(lowest, start), highest = MAX(highest, start + size);
  }
  unlock();
}

size_t fw_note_release(const volatile void *pointer) {
  if (!is_watching || !pointer) return 0;
  lock();
  const uint32_t block = block_at((uintptr_t)pointer);
  if (block != FW_NO_BLOCK) heap->blocks[block].is_live = false;
  unlock();
  return block == FW_NO_BLOCK ? 0 : heap->blocks[block].size;
}

static void on_release(const volatile void *pointer) { fw_note_release(pointer); }

void fw_begin_blocks(void) {
  if (!heap) {
    heap = mmap(NULL, sizeof *heap, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (heap == MAP_FAILED) fw_exit(1);
    if (__sanitizer_install_malloc_and_free_hooks)
      __sanitizer_install_malloc_and_free_hooks(fw_note_allocation, on_release);
  }
  block_count = 0, lowest = UINTPTR_MAX, highest = 0;
  is_watching = true;
}

void fw_end_blocks(void) { is_watching = false; }

uint32_t fw_block_count(void) { return block_count; }

bool fw_block_is_live(uint32_t block) {
  return block != FW_NO_BLOCK && heap->blocks[block].is_live;
}

const void *fw_block_start(uint32_t block) { return (const void *)heap->blocks[block].start; }

static uint32_t block_near(uintptr_t address) {
  if (address < lowest || address > highest || address % sizeof(void *)) return FW_NO_BLOCK;
  for (uintptr_t prefix = 0; prefix <= FW_LONGEST_PREFIX; prefix += sizeof(void *)) {
    const uint32_t block = block_at(address - prefix);
    if (block != FW_NO_BLOCK && prefix <= heap->blocks[block].size) return block;
  }
  return FW_NO_BLOCK;
}

uint32_t fw_block_around(const void *pointer) {
  const uintptr_t address = (uintptr_t)pointer;
  uint32_t block = block_near(address);
  if (block != FW_NO_BLOCK || address < lowest || address > highest) return block;
  for (block = block_count; block--;) {
    const struct block *each = &heap->blocks[block];
    if (each->is_live && address - each->start < each->size) break;
  }
  return block;
}

bool fw_blocks_reach(const uint32_t *roots, uint32_t root_count, uint32_t wanted,
                     const void *address) {
  uint32_t waiting = 0;
  scan_count++;
  for (uint32_t i = 0; i < root_count; i++) {
    if (!fw_block_is_live(roots[i])) continue;
    if (roots[i] == wanted) return true;
    heap->blocks[heap->waiting[waiting++] = roots[i]].scan = scan_count;
  }
  while (waiting) {
    const struct block *from = &heap->blocks[heap->waiting[--waiting]];
    const uintptr_t *words = (const uintptr_t *)from->start;
    for (size_t i = 0; i < MIN(from->size, SCANNED_BYTES) / sizeof *words; i++) {
      if (address && words[i] == (uintptr_t)address) return true;
      const uint32_t block = block_near(words[i]);
      if (block == FW_NO_BLOCK || heap->blocks[block].scan == scan_count) continue;
      if (block == wanted || (wanted == FW_NO_BLOCK && !address)) return true;
      heap->blocks[heap->waiting[waiting++] = block].scan = scan_count;
    }
  }
  return false;
}

uint64_t fw_block_digest(uint32_t block) {
  if (!fw_block_is_live(block)) return 0;
  const uint32_t *words = fw_block_start(block);
  uint64_t digest = 1;
  for (size_t i = 0; i < MIN(heap->blocks[block].size, DIGESTED_BYTES) / sizeof *words; i++)
    digest = (digest ^ words[i]) * 0x9e3779b97f4a7c15;
  return digest;
}
