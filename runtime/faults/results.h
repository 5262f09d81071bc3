// What a target says of its result, for the campaign to compare with another run's.
#pragma once
#include "../runtime.h"

// Of the run under way; NULL unless the campaign has asked for it.
extern struct fw_result *fw_result LINKED_AS("result");

void fw_begin_result(struct fw_result *result);

// The forms: 'i', 'u' and 'f' for numbers; 's' for bytes, and 'z' for those that zeros may pad; 't'
// for a C string or NULL, which needs no size; 'p' for Python's source; '!' for words on how it
// ended; and '?' for an input that cannot be compared. The label is only for people to read.
void fw_record_result(const char *label, int form, const void *bytes, size_t size)
    LINKED_AS("record_result");
