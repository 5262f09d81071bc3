// Tries each layer for real, since a kernel may allow its first step and refuse a later one.
#pragma once

// Tells of those that work.
void probe_layers(void);
