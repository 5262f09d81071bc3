#include "picks.h"
#include "../coverage/edges.h"

enum { BATCH_PICK_BYTES = 1 << 22 };

static struct fw_pick *picked; // of the input in hand; NULL: it has not been picked

bool fw_picks_have_room(void) {
  return fw_shared->picks.count < FW_MAX_PICKS && fw_shared->picks.bytes_used < BATCH_PICK_BYTES;
}

void fw_begin_input(void) { picked = NULL; }

void fw_add_to_history(void) {
  struct fw_history *history = &fw_shared->history;
  uint32_t size = fw_shared->progress.input_size, index = history->count % FW_HISTORY_INPUTS;
  if (size > FW_HISTORY_BYTES) return;
  if (history->end % FW_HISTORY_BYTES + size > FW_HISTORY_BYTES) // no input wraps round
    history->end += FW_HISTORY_BYTES - history->end % FW_HISTORY_BYTES;
  memcpy(&history->bytes[history->end % FW_HISTORY_BYTES], fw_shared->input, size);
  history->starts[index] = history->end, history->sizes[index] = size;
  history->end += size, history->count++;
}

void fw_pick_input(void) {
  struct fw_picks *picks = &fw_shared->picks;
  const struct fw_progress *progress = &fw_shared->progress;
  if (picked || !fw_is_picking() || picks->count == FW_MAX_PICKS) return;
  picked = &picks->items[picks->count];
  *picked = (struct fw_pick){
      .executions = progress->executions,
      .steps_begun = progress->steps_begun,
      .trace_count = progress->trace_count,
      .length_count = MIN(fw_shared->input_lengths.count, FW_MAX_LENGTHS),
      .ingredient_count = MIN(fw_shared->ingredient_count, FW_MAX_INGREDIENTS),
  };
  memcpy(picked->ingredients, fw_shared->ingredients, sizeof picked->ingredients);
  uint32_t at = picks->bytes_used, size = progress->input_size;
  uint32_t length_bytes = picked->length_count * sizeof(struct fw_length);
  memcpy(&picks->bytes[at], fw_shared->input, size);
  memcpy(&picks->bytes[at + size], fw_shared->input_lengths.items, length_bytes);
  picks->steps[picks->count] = (struct fw_step){.position = at, .size = size};
  picks->bytes_used = at + size + length_bytes;
  __atomic_store_n(&picks->count, picks->count + 1, __ATOMIC_RELEASE);
}

void fw_pick_as_parent(void) {
  fw_pick_input();
  if (picked) picked->is_parent = 1;
}

// A table of tags cannot fill up: a newcomer evicts a hash, which is then novel once more.
static uint32_t bucket_of(uint64_t hash) { return (uint32_t)(hash >> 40) % FW_CHECKED_HASHES; }
static uint16_t tag_of(uint64_t hash) { return (uint16_t)(hash >> 24) | 1; }

static enum fw_novelty novelty_of(const struct fw_patterns *patterns) {
  const struct fw_picks *picks = &fw_shared->picks;
  if (picks->combinations[bucket_of(patterns->sum)] == tag_of(patterns->sum)) return FW_FAMILIAR;
  for (uint32_t i = 0; picks->credits[FW_NEW_PATTERN] >= FW_WHOLE_PICK && i < patterns->count; i++)
    if (picks->patterns[bucket_of(patterns->hashes[i])] != tag_of(patterns->hashes[i]))
      return FW_NEW_PATTERN;
  return FW_NEW_COMBINATION;
}

void fw_pick_by_novelty(void) {
  struct fw_picks *picks = &fw_shared->picks;
  uint32_t most_credit = fw_shared->tuning.saved_picks * FW_WHOLE_PICK;
  for (uint32_t each = 0; each < FW_NOVELTIES; each++)
    picks->credits[each] = MIN(picks->credits[each] + picks->allowances[each], most_credit);

  // An input may also draw on the credit of those that are less novel.
  const struct fw_patterns *patterns = fw_scanned_patterns();
  uint32_t payer = novelty_of(patterns);
  while (payer < FW_NOVELTIES && picks->credits[payer] < FW_WHOLE_PICK) payer++;
  if (payer == FW_NOVELTIES) return;
  picks->credits[payer] -= FW_WHOLE_PICK;
  fw_pick_input();
  if (!picked) return;
  picked->combination = bucket_of(patterns->sum);
  picks->combinations[picked->combination] = tag_of(patterns->sum);
  for (uint32_t i = 0; i < patterns->count; i++)
    picks->patterns[bucket_of(patterns->hashes[i])] = tag_of(patterns->hashes[i]);
}
