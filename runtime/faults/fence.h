// Ends the input where memory that cannot be read begins. A build with no sanitizer then notices a
// read past the input's end in every execution, at no cost.
#pragma once

#include "../runtime.h"

// Room for an input of this size, or NULL if it is to have a block of the heap.
uint8_t *fw_fenced_block(size_t size);
// For the handler of a fault.
void fw_note_if_in_fence(const void *address);
