// The private memory of this process at one moment, which can be put back after it has been used.
#pragma once
#include "../runtime.h"

enum { FW_SNAPSHOT_PAGE = 4096 }; // bytes; a system with larger pages takes no snapshot

// Past these, putting it back would cost about as much as a fork.
enum {
  FW_MAX_SNAPSHOT_PAGES = (64 << 20) / FW_SNAPSHOT_PAGE,
  FW_MAX_REWRITTEN_PAGES = (2 << 20) / FW_SNAPSHOT_PAGE,
  FW_MAX_MAPPINGS = 256,
  FW_MAX_LISTING_BYTES = 128 * FW_MAX_MAPPINGS,
};

struct fw_mapping {
  uint8_t *start, *end;
  bool is_restored; // private and writable
  bool has_file;
};

// It has to be in shared memory, as does the caller's stack, or it would put itself back.
struct fw_snapshot {
  bool leaves_mappings; // the program has been seen to
  int maps;             // a descriptor for the kernel's listing of the mappings
  uintptr_t heap_end;
  uint64_t restorations;
  uint32_t mapping_count, rewritten_count;
  struct fw_mapping mappings[FW_MAX_MAPPINGS];
  size_t listing_size;
  char listing[FW_MAX_LISTING_BYTES], later_listing[FW_MAX_LISTING_BYTES];
  uint8_t treatments[FW_MAX_SNAPSHOT_PAGES]; // of the restored mappings' pages, in order
  uint8_t residence[FW_MAX_SNAPSHOT_PAGES];
  uint8_t copies[FW_MAX_REWRITTEN_PAGES][FW_SNAPSHOT_PAGE] WHOLE_PAGES;
};

// False if there is too much of it.
bool fw_take_snapshot(struct fw_snapshot *snapshot);

// False if a mapping that it had has since been removed or changed. Memory is then unusable.
bool fw_restore_snapshot(struct fw_snapshot *snapshot);
