#include "custom.h"
#include "../coverage/discard.h"
#include "../faults/sanitizers.h"
#include "havoc.h"
#include "pieces.h"
#include <stdlib.h>

struct fw_custom fw_custom;

enum {
  USUAL_MAX_BYTES = 4096, // libFuzzer offers at least this, and mutators count on room to encode
  MAX_REFUSALS = 16,
};

static size_t ask_target(const struct fw_mutant *mutant, uint8_t *out, size_t max_size) {
  struct fw_slice donor = fw_random_piece(&fw_shared->donors);
  unsigned seed = (unsigned)fw_random();
  memcpy(out, mutant->bytes, mutant->size);
  if (fw_has_sanitizer) fw_enter_target(out, max_size);
  size_t size;
  uint32_t odds = fw_shared->tuning.crossover_odds_with_mutator;
  if (fw_custom.crossover && (!fw_custom.mutator || (donor.size && fw_one_in(odds))))
    size = fw_custom.crossover(mutant->bytes, mutant->size, donor.bytes, donor.size, out, max_size,
                               seed);
  else
    size = fw_custom.mutator(out, mutant->size, max_size, seed);
  if (fw_has_sanitizer) fw_leave_target();
  return MIN(size, max_size);
}

bool fw_mutate_custom(struct fw_mutant *mutant) {
  size_t max_size = MAX(mutant->limit, MIN(fw_shared->request.length_limit, USUAL_MAX_BYTES));
  max_size = MAX(max_size, mutant->size);
  uint8_t *out = fw_allocate(max_size); // so that a sanitizer sees the target overrun it
  if (!out) return false;
  volatile uint8_t *ending = &fw_shared->progress.ending;
  *ending = FW_END_IN_MUTATOR;
  size_t size = 0;
  for (int refusals = 0; !size && refusals < MAX_REFUSALS; refusals++)
    size = ask_target(mutant, out, max_size);
  *ending = FW_END_UNKNOWN;
  fw_discard_coverage(); // the mutator is usually instrumented too
  if (size) memcpy(fw_touch(mutant, 0, mutant->size = (uint32_t)size), out, size);
  fw_release(out);
  return size;
}

size_t fw_mutate_bytes(uint8_t *data, size_t size, size_t max_size) {
  if (!fw_shared || size > FW_MAX_INPUT_BYTES / 2) return size;
  // On a copy, as an operand may ask for more length than there is room. No mask is in use here.
  struct fw_mutant mutant = {.bytes = memcpy(fw_shared->input_mask, data, size),
                             .size = (uint32_t)size,
                             .limit = (uint32_t)MIN(max_size, 2 * size + 256)};
  fw_mutate(&mutant);
  size = MIN(mutant.size, max_size);
  memcpy(data, mutant.bytes, size);
  return size;
}

// Weak, as programs that can also run without any fuzzer bring a stand-in.
OPTIONAL size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size) {
  if (fw_has_sanitizer) fw_leave_target();
  size = fw_mutate_bytes(data, size, max_size);
  if (fw_has_sanitizer) fw_enter_target(data, size);
  return size;
}
