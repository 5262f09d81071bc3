#include "mutants.h"
#include "../mutate/lengths.h"

struct fw_header fw_header;
bool (*fw_mutate_values)(struct fw_mutant *mutant, const struct fw_operands *operands);

static void restore_header(struct fw_mutant *mutant) {
  uint32_t size = fw_header.size, parent_size = fw_shared->request.parent_size;
  if (parent_size && (parent_size < size || memcmp(fw_shared->parent, fw_header.bytes, size)))
    return;
  if (fw_shared->request.kind == FW_REQUEST_HAVOC) mutant->size = MAX(mutant->size, size);
  if (mutant->size >= size) memcpy(mutant->bytes, fw_header.bytes, size);
}

static void make_ascii(uint8_t *bytes, uint32_t size) {
  for (uint32_t i = 0; i < size; i++) {
    uint8_t byte = bytes[i] & 0x7f;
    bytes[i] = (byte >= ' ' && byte < 0x7f) || (byte >= '\t' && byte <= '\r') ? byte : ' ';
  }
}

struct fw_verdict fw_execute_mutant(struct fw_mutant *mutant, struct fw_trace origin,
                                    uint32_t resizing_odds) {
  if (mutant->lengths) fw_settle_lengths(mutant, resizing_odds && fw_one_in(resizing_odds));
  if (fw_shared->only_ascii) make_ascii(mutant->bytes, mutant->size);
  if (fw_header.size) restore_header(mutant);
  fw_shared->progress.input_size = mutant->size;
  fw_shared->progress.mutants++;
  origin.position = MIN(mutant->changed_end, mutant->size);
  struct fw_verdict verdict = fw_execute(&origin);
  fw_shared->progress.mutants_on_goal += verdict.on_goal;
  return verdict;
}

void fw_load_input(uint32_t offset, uint32_t size) {
  memcpy(fw_shared->input, fw_shared->parent + offset, size);
  fw_shared->progress.input_size = size;
  fw_shared->ingredient_count = 0;
  fw_copy_lengths(&fw_shared->input_lengths, &fw_shared->parent_lengths);
}

void fw_adopt_input(void) {
  memcpy(fw_shared->parent, fw_shared->input, fw_shared->progress.input_size);
  fw_shared->request.parent_size = fw_shared->progress.input_size;
  fw_copy_lengths(&fw_shared->parent_lengths, &fw_shared->input_lengths);
}

struct fw_mutant fw_fresh_mutant(void) {
  const struct fw_request *request = &fw_shared->request;
  fw_load_input(0, request->parent_size);
  bool masked = request->kind == FW_REQUEST_HAVOC && request->masked;
  if (masked) memcpy(fw_shared->input_mask, fw_shared->mask, request->parent_size + 1);
  struct fw_lengths *lengths = &fw_shared->input_lengths;
  return (struct fw_mutant){.bytes = fw_shared->input,
                            .lengths = lengths->count ? lengths : NULL,
                            .mask = masked ? fw_shared->input_mask : NULL,
                            .size = request->parent_size,
                            .limit = request->growth_limit};
}
