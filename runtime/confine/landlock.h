// Has the kernel itself refuse writes outside the places.
#pragma once

// 0 if the kernel has none.
int landlock_abi(void);
void apply_landlock(void);
