// Mends the lengths and offsets that a change of size has made wrong.
#pragma once
#include "mutant.h"

// For a mutant that has just grown or shrunk at `position`.
void fw_mend_fields(struct fw_mutant *mutant, uint32_t position, uint32_t old_size);
