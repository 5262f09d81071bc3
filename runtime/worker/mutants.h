// From the batch's parent to an input that has run.
#pragma once
#include "../mutate/mutant.h"
#include "execute.h"

// Part of `parent` becomes the input.
void fw_load_input(uint32_t offset, uint32_t size);

// The input becomes the parent.
void fw_adopt_input(void);

struct fw_mutant fw_fresh_mutant(void);

// `resizing_odds` are those that a length which was overwritten resizes its span; 0: never.
struct fw_verdict fw_execute_mutant(struct fw_mutant *mutant, struct fw_trace origin,
                                    uint32_t resizing_odds);
