// Mutations of an input that is a sequence of calls. They do nothing to any other.
#pragma once
#include "mutant.h"
#include "pieces.h"

// Masks the parent, so that mutations of bytes change arguments and leave the calls whole.
void fw_protect_calls(void);

bool fw_insert_call(struct fw_mutant *mutant);
bool fw_delete_call(struct fw_mutant *mutant);
bool fw_copy_calls(struct fw_mutant *mutant);
bool fw_change_argument(struct fw_mutant *mutant);

// Bytes to borrow: another entry, or where entries are calls, a buffer of one.
struct fw_slice fw_random_donor(void);
