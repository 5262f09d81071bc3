#pragma once
#include <stddef.h>
#include <stdint.h>

// Runs a list of commands such as "open;mirror 12;close". Returns how many it understood.
int run_commands(const uint8_t *text, size_t size);
