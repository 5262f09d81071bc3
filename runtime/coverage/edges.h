// Edge counters: novelty, hit counts and clearing.
#pragma once
#include "marks.h"

void fw_choose_edge_scan(void);

// One pass that adds this execution to the hit counts and looks for a count above its limit.
// Clears the counters and returns false if there is none; otherwise the caller must take them.
bool fw_scan_edges(void);

// A hash of each pattern that the last scan met, if samples are on. See `enum fw_novelty`.
struct fw_patterns {
  uint64_t sum;
  uint32_t count;
  const uint64_t *hashes;
};

const struct fw_patterns *fw_scanned_patterns(void);

// Of the edges that have run since the counters were cleared; 0 for none.
uint64_t fw_hash_edges(void);
uint64_t fw_hash_counts(void); // the same, with how often each has

// Lists the counters in order, unless `features` is NULL, and clears them.
void fw_take_edges(struct fw_features *features);

// How much code a run takes, by the groups of 64 edges that it has a part in. Where a request
// seeks breadth, an input is news if it is the broadest so far to take one of its edges.
uint8_t fw_breadth(const struct fw_features *features);
bool fw_is_broadest(const struct fw_features *features);

void fw_commit_edge(uint32_t edge, uint32_t count, uint8_t breadth);

// Brings `hits` up to date.
void fw_flush_hits(void);
