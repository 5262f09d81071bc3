// Random mutations. Each returns false, with the mutant unchanged, when it does not apply.
#pragma once
#include "mutant.h"

void fw_begin_mutating(void);

// Applies one mutation, weighted as the request says, and returns one more than its number; 0 if
// none applies.
uint32_t fw_mutate(struct fw_mutant *mutant);
