// Which slots belong to which module, for all the workers of a campaign.
#pragma once
#include "../runtime.h"

extern struct fw_shared *fw_registry;

void fw_lock_registry(void);
void fw_unlock_registry(void);

// The row that this file has for this kind, added with the sizes in `wanted` if there is none yet.
// An empty name is the executable's. NULL if there is no room.
struct fw_module_row *fw_claim_row(const char *name, enum fw_module_kind kind,
                                   struct fw_module_row *wanted);
