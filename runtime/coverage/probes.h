// The slow paths of the probes: turn one data access into slots and scores.
#pragma once
#include "../runtime.h"

extern const struct fw_hooks fw_hooks;

// What one execution did at the comparison that is being solved.
struct fw_visits {
  uint32_t progress; // two for each visit, and one for each equal number or byte
  uint32_t shape;    // of the last visit, unless that was an equality that held; 0: there is none
  uint64_t a, b;
};

// The comparison that a climb is working on, and how near this execution came.
struct fw_climb {
  uint32_t slot; // 0: none
  enum fw_slope slope;
  uint64_t height; // 0: no integer comparison used the slot
  struct fw_visits visits;
} WHOLE_PAGES;
extern struct fw_climb fw_climb;
#define FW_NO_DIFFERENCE ((uint64_t)1 << 63)

// For probes that find their own slots. `b_origin` is the constant that `b` was loaded from.
void fw_note_compare(uint32_t slot, uint64_t a, uint64_t b, uint32_t shape, const void *b_origin);
void fw_note_switch(uint32_t first_slot, uint64_t value, uint32_t width, const uint64_t *cases,
                    uint32_t count);
void fw_note_regions(uint32_t site_slot, const uint8_t *a, size_t a_size, const uint8_t *b,
                     size_t b_size, uint32_t flags);

// Before each batch, since it may watch other slots.
void fw_forget_spent_values(void);

// Eight bits for each byte of the common prefix, and the equal bits of the first byte that differs.
// Reads no further than the real comparison had to.
uint32_t fw_prefix_score(const uint8_t *a, const uint8_t *b, size_t size, uint32_t flags);
