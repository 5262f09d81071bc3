// Mutations that know about tokens, words and numbers.
#pragma once
#include "mutant.h"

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
