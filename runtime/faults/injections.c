#include "injections.h"
#include "results.h"
#include "stacks.h"

// Of one block, since a large one may be meant to stay mostly untouched.
enum { MOST_FILLED_BYTES = 1 << 20 };

const struct fw_injection *fw_injection;
static uint32_t calls_in_context;
static uintptr_t failing_caller; // 0: no fault lasts

static void fill_variables(const struct fw_injection *injection) {
  static uint8_t fills[2];
  static uint32_t second_count;
  if (fills[0] == injection->fills[0] && fills[1] == injection->fills[1] &&
      second_count == injection->second_variables)
    return;
  fills[0] = injection->fills[0], fills[1] = injection->fills[1],
  second_count = injection->second_variables;
  memset(fw_variable_fills, fills[1], second_count);
  memset(fw_variable_fills + second_count, fills[0], FW_VARIABLE_SLOTS - second_count);
}

void fw_begin_injecting(const struct fw_injection *injection) {
  fw_injection = injection, calls_in_context = 0, failing_caller = 0;
  if (fw_variable_fills) fill_variables(injection);
}

void fw_fill_block(void *block, size_t start, size_t size, uintptr_t caller) {
  const struct fw_injection *injection = fw_injection;
  struct fw_result *result = fw_result;
  if (!injection || !result || !injection->is_filled || !block || size <= start) return;
  const uint32_t number = __atomic_fetch_add(&result->blocks, 1, __ATOMIC_RELAXED);
  const size_t end = MIN(size, start + MOST_FILLED_BYTES);
  size_t turn = number < injection->second_blocks ? end : start;
  if (number == injection->second_blocks) {
    turn = MIN(MAX(start, injection->second_bytes), end);
    result->shown_bytes = (uint32_t)MIN(size, UINT32_MAX);
    if (injection->shows_block) fw_say("\n==Fairwing: block\n"), fw_print_stack(caller - 1, false);
  }
  memset((uint8_t *)block + start, injection->fills[1], turn - start);
  memset((uint8_t *)block + turn, injection->fills[0], end - turn);
}

bool fw_call_must_fail(const char *function, uintptr_t caller) {
  const struct fw_injection *injection = fw_injection;
  if (!injection || !(injection->lists_calls || injection->fault_context)) return false;
  if (caller == failing_caller) return true;
  struct fw_fallible_call call = {0};
  fw_offsets_from(caller, call.callers, FW_CONTEXT_FRAMES);
  for (int i = 0; i < FW_CONTEXT_FRAMES; i++)
    call.context = fw_mixed(call.context, call.callers[i]);
  if (injection->lists_calls) {
    strncpy(call.name, function, sizeof call.name - 1);
    const uint32_t at = __atomic_fetch_add(&fw_shared->oracles.call_count, 1, __ATOMIC_RELAXED);
    if (at < FW_MAX_FALLIBLE_CALLS) fw_shared->oracles.calls[at] = call;
    return false;
  }
  if (call.context != injection->fault_context || calls_in_context++ != injection->fault_occurrence)
    return false;
  if (injection->fault_lasts) failing_caller = caller;
  return true;
}
