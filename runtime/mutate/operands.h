// Looks for what a comparison saw in the input, and writes what it wanted there.
#pragma once
#include "../coverage/operand_log.h"
#include "mutant.h"

// One of the logged pairs, most often an unsolved one. NULL if there is none that may be used.
const struct fw_operands *fw_pick_operands(void);

// Swaps one operand for the other at a random place where it occurs.
bool fw_replace_operand(struct fw_mutant *mutant);

// Steps through each unsolved pair, each way to write it, and each place where it occurs.
struct fw_operand_cursor {
  uint32_t pair, encoding, next_position, places_tried;
};
bool fw_try_next_operand(struct fw_mutant *mutant, struct fw_operand_cursor *cursor);
