#include "marks.h"
#include "loaded.h"
#include "observations.h"

uint16_t *fw_cell_marks;

void fw_raise_mark(uint32_t slot, uint32_t score) {
  if (fw_is_observing() && slot < FW_FIRST_CELL_SLOT) {
    fw_observe_score(slot, score);
    return;
  }
  for (uint32_t i = 0; i < fw_shared->muted_count; i++)
    if (slot >= fw_shared->muted[i][0] && slot < fw_shared->muted[i][1]) return;
  uint16_t *mark = fw_mark(slot);
  if (score <= *mark || fw_shared->raised_count >= FW_MAX_RAISED) return;
  // Atomic, because the target's threads and forked children raise marks too.
  uint32_t index = __atomic_fetch_add(&fw_shared->raised_count, 1, __ATOMIC_RELAXED);
  if (index >= FW_MAX_RAISED) return;
  fw_shared->raised[index] = slot;
  *mark = (uint16_t)score;
}

void fw_use_cell_marks(uint16_t *marks) {
  fw_cell_marks = marks;
  for (uint32_t i = 0; i < fw_loaded_count; i++)
    if (fw_loaded[i].row) fw_loaded[i].module->load_marks = marks + fw_loaded[i].row->first_cell;
}

void fw_open_sites(bool with_comparisons) {
  int byte = with_comparisons ? 0 : FW_SATURATED >> 8; // an extreme's probe ignores these two bits
  for (uint32_t i = 0; i < fw_registry->module_count; i++) {
    const struct fw_module_row *row = &fw_registry->modules[i];
    memset(&fw_shared->live[row->first_site], byte, row->site_count * sizeof(uint16_t));
  }
}

void fw_open_marks(void) {
  fw_open_sites(true);
  fw_use_cell_marks(fw_shared->blank);
}

void fw_close_marks(void) {
  uint16_t resting = fw_shared->request.rests_stale_sites ? FW_SATURATED : 0;
  for (uint32_t i = 0; i < fw_registry->module_count; i++) {
    const struct fw_module_row *row = &fw_registry->modules[i];
    uint16_t *restrict live = &fw_shared->live[row->first_site];
    const uint16_t *restrict best = &fw_shared->best[row->first_site];
    const uint16_t *restrict rest = &fw_shared->site_rest[row->first_site];
    for (uint32_t site = 0, count = row->site_count; site < count; site++)
      live[site] = best[site] | (rest[site] & resting);
  }
  fw_use_cell_marks(fw_shared->live);
}

void fw_commit_mark(uint32_t slot, uint32_t score) {
  if (score <= fw_shared->best[slot]) return;
  fw_shared->live[slot] = fw_shared->best[slot] = (uint16_t)score;
  if (slot < FW_FIRST_CELL_SLOT) fw_shared->site_age[slot] = fw_shared->site_rest[slot] = 0;
}

void fw_age_site(uint32_t slot) {
  if (slot >= FW_FIRST_CELL_SLOT || fw_shared->request.observe_only) return;
  if (fw_shared->site_age[slot] < fw_shared->tuning.stale_batches)
    fw_shared->site_age[slot]++;
  else
    fw_shared->site_rest[slot] = FW_SATURATED;
}

// A cell whose bytes have changed is state, not constant data: close all its slots for good.
static bool retire_if_changed(uint32_t slot, uint32_t score) {
  for (uint32_t i = 0; i < fw_loaded_count; i++) {
    const struct fw_module_row *row = fw_loaded[i].row;
    if (!row || slot - row->first_cell >= FW_PLANES * row->data_bytes) continue;
    uint32_t offset = (slot - row->first_cell) % row->data_bytes;
    bool is_load = slot - row->first_cell < row->data_bytes;
    if (!fw_data_changed(&fw_loaded[i], offset, is_load ? score / 8 : 1)) return false;
    for (uint32_t plane = 0; plane < FW_PLANES; plane++)
      fw_commit_mark(row->first_cell + plane * row->data_bytes + offset, FW_RETIRED);
    return true;
  }
  return false;
}

static bool guides(uint32_t slot) {
  if (slot >= FW_FIRST_CELL_SLOT) return fw_shared->guide & FW_GUIDE_STATIC;
  // An extreme's probe raises no mark unless extremes guide.
  return (fw_shared->guide & FW_GUIDE_SITES) || fw_registry->site_kinds[slot] >= FW_SITE_INDEX;
}

bool fw_mark_is_news(uint32_t slot, uint32_t score) {
  return score > fw_shared->best[slot] && guides(slot);
}

void fw_collect_marks(struct fw_features *features, bool news_only) {
  uint32_t count = MIN(fw_shared->raised_count, FW_MAX_RAISED);
  for (uint32_t i = 0; i < count; i++) {
    // A slot is listed once for each rise. Lowering it here makes the repeats fall through.
    uint32_t slot = fw_shared->raised[i];
    uint16_t *mark = fw_mark(slot), score = *mark;
    *mark = news_only ? fw_shared->best[slot] : 0;
    if (!features || score <= *mark || fw_shared->best[slot] == FW_RETIRED) continue;
    if (slot >= FW_FIRST_CELL_SLOT && retire_if_changed(slot, score)) continue;
    if (news_only && !guides(slot))
      fw_commit_mark(slot, score); // silently, so that the probe stops calling
    else
      fw_add_feature(features, slot, score);
  }
  fw_shared->raised_count = 0;
}

void fw_recover_marks(void) {
  for (uint32_t i = 0; i < MIN(fw_shared->raised_count, FW_MAX_RAISED); i++) {
    uint32_t slot = fw_shared->raised[i];
    fw_shared->live[slot] = fw_shared->best[slot];
    fw_shared->blank[slot] = 0;
  }
  fw_shared->raised_count = 0;
  fw_close_marks();
}
