#include "snapshot.h"
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

// Dropping a page of zeroes is free until it is used, and then costs a fault each time.
enum treatment { DROP_PAGE, CLEAR_PAGE, COPY_PAGE };

// 0 if it cannot be read whole.
static size_t list_mappings(int maps, char *listing) {
  size_t size = 0;
  for (ssize_t got; (got = pread(maps, listing + size, FW_MAX_LISTING_BYTES - size, (off_t)size));)
    if (got < 0 || (size += (size_t)got) == FW_MAX_LISTING_BYTES) return 0;
  return size;
}

// Each line is: start-end permissions offset device inode name
static bool parse_mappings(struct fw_snapshot *snapshot) {
  for (char *at = snapshot->listing; *at; at = strchr(at, '\n') + 1) {
    if (snapshot->mapping_count == FW_MAX_MAPPINGS) return false;
    struct fw_mapping *mapping = &snapshot->mappings[snapshot->mapping_count++];
    mapping->start = (uint8_t *)strtoul(at, &at, 16);
    mapping->end = (uint8_t *)strtoul(at + 1, &at, 16);
    mapping->is_restored = at[2] == 'w' && at[4] == 'p';
    for (int field = 0; field < 3; field++) at = strchr(at + 1, ' ');
    mapping->has_file = strtoul(at, &at, 10) != 0;
  }
  return true;
}

static size_t pages_of(const struct fw_mapping *mapping) {
  return mapping->is_restored ? (size_t)(mapping->end - mapping->start) / FW_SNAPSHOT_PAGE : 0;
}

// By hand, since memcmp may be wrapped to give the search feedback.
static bool are_alike(const void *a, const void *b, size_t size) {
  uint8_t differences = 0;
  for (size_t i = 0; i < size; i++) differences |= ((uint8_t *)a)[i] ^ ((uint8_t *)b)[i];
  return !differences;
}

static bool is_blank(const uint8_t *page) {
  return !page[0] && are_alike(page, page + 1, FW_SNAPSHOT_PAGE - 1);
}

bool fw_take_snapshot(struct fw_snapshot *snapshot) {
  if (sysconf(_SC_PAGESIZE) != FW_SNAPSHOT_PAGE) return false;
  snapshot->maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  snapshot->heap_end = (uintptr_t)syscall(SYS_brk, 0);
  snapshot->listing_size = list_mappings(snapshot->maps, snapshot->listing);
  if (!snapshot->listing_size || !parse_mappings(snapshot)) return false;
  size_t total = 0;
  for (uint32_t i = 0; i < snapshot->mapping_count; i++) {
    const struct fw_mapping *mapping = &snapshot->mappings[i];
    uint8_t *treatments = &snapshot->treatments[total];
    if ((total += pages_of(mapping)) > FW_MAX_SNAPSHOT_PAGES) return false;
    for (size_t page = 0; page < pages_of(mapping); page++) {
      const uint8_t *bytes = mapping->start + page * FW_SNAPSHOT_PAGE;
      if (!mapping->has_file && is_blank(bytes)) continue; // a file's would come back as the file
      if (snapshot->rewritten_count == FW_MAX_REWRITTEN_PAGES) return false;
      memcpy(snapshot->copies[snapshot->rewritten_count++], bytes, FW_SNAPSHOT_PAGE);
      treatments[page] = COPY_PAGE;
    }
  }
  return fw_restore_snapshot(snapshot); // which drops the blank pages that have just been read
}

static bool has_same_mappings(struct fw_snapshot *snapshot) {
  return list_mappings(snapshot->maps, snapshot->later_listing) == snapshot->listing_size &&
         are_alike(snapshot->listing, snapshot->later_listing, snapshot->listing_size);
}

// Many programs never leave a mapping behind, and are spared the calls that would remove it.
static bool restore_mappings(struct fw_snapshot *snapshot) {
  syscall(SYS_brk, snapshot->heap_end);
  munlockall();
  if (!snapshot->leaves_mappings && has_same_mappings(snapshot)) return true;
  snapshot->leaves_mappings = true;
  uint8_t *gap = NULL;
  for (uint32_t i = 0; i < snapshot->mapping_count; i++) {
    const struct fw_mapping *mapping = &snapshot->mappings[i];
    if (gap < mapping->start) munmap(gap, (size_t)(mapping->start - gap));
    gap = mapping->end;
  }
  return has_same_mappings(snapshot);
}

static void keep_used_pages(struct fw_snapshot *snapshot, const struct fw_mapping *mapping,
                            uint8_t *treatments) {
  if (mincore(mapping->start, pages_of(mapping) * FW_SNAPSHOT_PAGE, snapshot->residence)) return;
  for (size_t page = 0; page < pages_of(mapping); page++)
    if (treatments[page] == DROP_PAGE && (snapshot->residence[page] & 1) &&
        snapshot->rewritten_count < FW_MAX_REWRITTEN_PAGES)
      treatments[page] = CLEAR_PAGE, snapshot->rewritten_count++;
}

bool fw_restore_snapshot(struct fw_snapshot *snapshot) {
  if (!restore_mappings(snapshot)) return false;
  uint64_t number = snapshot->restorations++;
  bool learns = number && !(number & (number - 1)); // ever more seldom
  uint8_t *treatments = snapshot->treatments;
  size_t copied = 0;
  for (uint32_t i = 0; i < snapshot->mapping_count; i++) {
    const struct fw_mapping *mapping = &snapshot->mappings[i];
    const size_t count = pages_of(mapping);
    if (learns && count) keep_used_pages(snapshot, mapping, treatments);
    for (size_t first = 0, end = 0; first < count; first = end) {
      while (end < count && treatments[end] == treatments[first]) end++;
      uint8_t *run = mapping->start + first * FW_SNAPSHOT_PAGE;
      const size_t size = (end - first) * FW_SNAPSHOT_PAGE;
      if (treatments[first] == COPY_PAGE)
        memcpy(run, snapshot->copies[copied], size), copied += end - first;
      else if (treatments[first] == CLEAR_PAGE)
        memset(run, 0, size);
      else if (madvise(run, size, MADV_DONTNEED))
        return false;
    }
    treatments += count;
  }
  return true;
}
