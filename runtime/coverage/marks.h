// Known data coverage: a high-water mark for each slot, and the set raised by this execution.
#pragma once
#include "../runtime.h"

// Where features are written as they are collected.
struct fw_features {
  uint32_t *slots;
  uint16_t *scores;
  uint32_t count;
};

static inline void fw_add_feature(struct fw_features *features, uint32_t slot, uint32_t score) {
  features->slots[features->count] = slot;
  features->scores[features->count++] = (uint16_t)score;
}

// The array that holds the marks of cells for this execution: `live`, or `blank` in a full trace.
extern uint16_t *fw_cell_marks;
void fw_use_cell_marks(uint16_t *marks);

static inline uint16_t *fw_mark(uint32_t slot) {
  return (slot < FW_FIRST_CELL_SLOT ? fw_shared->live : fw_cell_marks) + slot;
}

void fw_raise_mark(uint32_t slot, uint32_t score);

// Until fw_close_marks, every probe starts from zero and so reports all that the input touches.
void fw_open_marks(void);
// The same for sites alone. Unless `with_comparisons`, those stay silent and only extremes report.
void fw_open_sites(bool with_comparisons);
void fw_close_marks(void);
static inline bool fw_marks_are_open(void) { return fw_cell_marks != fw_shared->live; }

// Empties the raised set and puts every mark back to its best. Unless `features` is NULL, lists
// the slots that were raised: all of them, or only those that beat their best and guide the search.
void fw_collect_marks(struct fw_features *features, bool news_only);

// Whether this feature would have been listed as news.
bool fw_mark_is_news(uint32_t slot, uint32_t score);
void fw_commit_mark(uint32_t slot, uint32_t score);

// Most calls from probes come from comparisons that every input runs and none improves, such as
// checks for errors. A site that many batches in a row have failed to raise may be rested.
void fw_age_site(uint32_t slot);

// Undoes whatever a worker that died had begun.
void fw_recover_marks(void);
