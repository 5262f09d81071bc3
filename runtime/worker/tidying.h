// Has the launcher that confines the target remove what inputs have written.
#pragma once

// The first call says that set-up is over: what is there then stays.
void fw_tidy(void);
void fw_tidy_if_needed(void);
