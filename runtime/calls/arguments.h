// Makes a call's arguments from its bytes. All of them last until the sequence ends, since the
// library may keep any.
#pragma once
#include "../sequence.h"

struct fw_span {
  uint32_t start, end;
};

// Those that need no memory. `spans` gets where the bytes of each slot are.
void fw_read_numbers(const uint8_t *input, const struct fw_call *call,
                     struct fw_argument *arguments, struct fw_span *spans);
// The rest, but for objects. False if the system or a limit refuses.
bool fw_make_buffers(const uint8_t *input, const struct fw_function *function,
                     const struct fw_span *spans, struct fw_argument *arguments);

struct fw_holdings {
  uint32_t resources, scratches;
};
struct fw_holdings fw_holdings(void);
// Gives back what was made since then.
void fw_release_since(struct fw_holdings earlier);
