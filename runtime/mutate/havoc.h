// Random mutations. Each returns false, with the mutant unchanged, when it does not apply.
#pragma once
#include "mutant.h"

void fw_begin_mutating(void);

// Applies one mutation, weighted as the request says, and returns one more than its number; 0 if
// none applies.
uint32_t fw_mutate(struct fw_mutant *mutant);

struct fw_slice {
  const uint8_t *bytes;
  uint32_t size; // 0: there was nothing to draw from
};

static inline struct fw_slice fw_random_piece(const struct fw_pieces *pieces) {
  if (!pieces->count) return (struct fw_slice){pieces->bytes, 0};
  uint32_t index = fw_below(pieces->count);
  return (struct fw_slice){pieces->bytes + pieces->offsets[index], pieces->sizes[index]};
}

// In mutate_fields.c. For a mutant that has just grown or shrunk at `position`.
void fw_mend_fields(struct fw_mutant *mutant, uint32_t position, uint32_t old_size);

// In mutate_text.c.
bool fw_insert_printable(struct fw_mutant *mutant);
bool fw_write_printable(struct fw_mutant *mutant);
bool fw_insert_token(struct fw_mutant *mutant);
bool fw_write_token(struct fw_mutant *mutant);
bool fw_insert_word(struct fw_mutant *mutant);
bool fw_replace_word(struct fw_mutant *mutant);
bool fw_delete_words(struct fw_mutant *mutant);
bool fw_change_number(struct fw_mutant *mutant);
bool fw_insert_phrase(struct fw_mutant *mutant);
bool fw_replace_phrase(struct fw_mutant *mutant);
bool fw_graft(struct fw_mutant *mutant);
