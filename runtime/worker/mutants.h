// From the batch's parent to an input that has run.
#pragma once
#include "../mutate/mutant.h"
#include "execute.h"

// What the target's inputs start with, if it has said. A parent's mutants keep it.
extern struct fw_header {
  const uint8_t *bytes;
  uint32_t size;
} fw_header;

// Set for a target that reads its input as typed values. It aims at `operands` unless that is NULL.
struct fw_operands;
extern bool (*fw_mutate_values)(struct fw_mutant *mutant, const struct fw_operands *operands);

// Part of `parent` becomes the input.
void fw_load_input(uint32_t offset, uint32_t size);

// The input becomes the parent.
void fw_adopt_input(void);

struct fw_mutant fw_fresh_mutant(void);

// `resizing_odds` are those that a length which was overwritten resizes its span; 0: never.
struct fw_verdict fw_execute_mutant(struct fw_mutant *mutant, struct fw_trace origin,
                                    uint32_t resizing_odds);
