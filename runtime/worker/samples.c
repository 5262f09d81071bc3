#include "samples.h"
#include "../coverage/edges.h"

enum { BATCH_SAMPLE_BYTES = 1 << 22 };

static struct fw_sample *sampled; // of the input in hand; NULL: it has not been sampled

bool fw_samples_have_room(void) {
  return fw_shared->samples.count < FW_MAX_SAMPLES &&
         fw_shared->samples.bytes_used < BATCH_SAMPLE_BYTES;
}

void fw_begin_input(void) { sampled = NULL; }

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

void fw_sample_input(void) {
  struct fw_samples *samples = &fw_shared->samples;
  const struct fw_progress *progress = &fw_shared->progress;
  if (sampled || !fw_is_sampling() || samples->count == FW_MAX_SAMPLES) return;
  sampled = &samples->items[samples->count];
  *sampled = (struct fw_sample){
      .executions = progress->executions,
      .steps_begun = progress->steps_begun,
      .trace_count = progress->trace_count,
      .length_count = MIN(fw_shared->input_lengths.count, FW_MAX_LENGTHS),
      .ingredient_count = MIN(fw_shared->ingredient_count, FW_MAX_INGREDIENTS),
  };
  memcpy(sampled->ingredients, fw_shared->ingredients, sizeof sampled->ingredients);
  uint32_t at = samples->bytes_used, size = progress->input_size;
  uint32_t length_bytes = sampled->length_count * sizeof(struct fw_length);
  memcpy(&samples->bytes[at], fw_shared->input, size);
  memcpy(&samples->bytes[at + size], fw_shared->input_lengths.items, length_bytes);
  samples->steps[samples->count] = (struct fw_step){.position = at, .size = size};
  samples->bytes_used = at + size + length_bytes;
  __atomic_store_n(&samples->count, samples->count + 1, __ATOMIC_RELEASE);
}

void fw_sample_as_parent(void) {
  fw_sample_input();
  if (sampled) sampled->is_parent = 1;
}

// A table of tags cannot fill up: a newcomer evicts a hash, which is then novel once more.
static uint32_t bucket_of(uint64_t hash) { return (uint32_t)(hash >> 40) % FW_CHECKED_HASHES; }
static uint16_t tag_of(uint64_t hash) { return (uint16_t)(hash >> 24) | 1; }

static enum fw_novelty novelty_of(const struct fw_patterns *patterns) {
  const struct fw_samples *samples = &fw_shared->samples;
  if (samples->combinations[bucket_of(patterns->sum)] == tag_of(patterns->sum)) return FW_FAMILIAR;
  for (uint32_t i = 0; samples->credits[FW_NEW_PATTERN] >= FW_WHOLE_SAMPLE && i < patterns->count;
       i++)
    if (samples->patterns[bucket_of(patterns->hashes[i])] != tag_of(patterns->hashes[i]))
      return FW_NEW_PATTERN;
  return FW_NEW_COMBINATION;
}

void fw_sample_by_novelty(void) {
  struct fw_samples *samples = &fw_shared->samples;
  uint32_t most_credit = fw_shared->tuning.saved_samples * FW_WHOLE_SAMPLE;
  for (uint32_t each = 0; each < FW_NOVELTIES; each++)
    samples->credits[each] = MIN(samples->credits[each] + samples->allowances[each], most_credit);

  // An input may also draw on the credit of those that are less novel.
  const struct fw_patterns *patterns = fw_scanned_patterns();
  uint32_t payer = novelty_of(patterns);
  while (payer < FW_NOVELTIES && samples->credits[payer] < FW_WHOLE_SAMPLE) payer++;
  if (payer == FW_NOVELTIES) return;
  samples->credits[payer] -= FW_WHOLE_SAMPLE;
  fw_sample_input();
  if (!sampled) return;
  sampled->combination = bucket_of(patterns->sum);
  samples->combinations[sampled->combination] = tag_of(patterns->sum);
  for (uint32_t i = 0; i < patterns->count; i++)
    samples->patterns[bucket_of(patterns->hashes[i])] = tag_of(patterns->hashes[i]);
}
