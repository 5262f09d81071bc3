// The seccomp filter, which hands the calls that have a rule to the monitor.
#pragma once

// Returns the monitor's descriptor, or 0 if there is to be none. Negative if the kernel refuses.
int install_filter(void);
