#include "steps.h"
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static char message[96 * (FW_MAX_SLOTS_OF_CALL + 2)];
static size_t message_size;

static bool is_wanted(void) { return fw_shared && fw_shared->is_replayer; }

static __attribute__((format(printf, 1, 2))) void append(const char *format, ...) {
  va_list values;
  va_start(values, format);
  message_size +=
      (size_t)vsnprintf(message + message_size, sizeof message - message_size, format, values);
  va_end(values);
}

static void begin_message(const char *topic) {
  message_size = 0;
  append("\n==Fairwing: tells %s [", topic);
}

static void end_message(void) {
  append("]\n");
  syscall(SYS_write, STDERR_FILENO, message, message_size);
}

void fw_tell_of_input(void) {
  if (is_wanted()) begin_message("input"), end_message();
}

void fw_tell_of_step(uint32_t step, const struct fw_function *function, const struct fw_call *call,
                     uint32_t turns, const struct fw_argument *arguments,
                     const struct fw_span *spans, struct fw_object *const *chosen) {
  if (!is_wanted()) return;
  begin_message("step");
  append("%u,%u,%u,%u,%u", step, function->hash, call ? call->start : 0, call ? call->end : 0,
         turns);
  for (uint32_t i = 0; i < function->slot_count; i++)
    append(",[%" PRIu64 ",%" PRIuPTR ",%u,%u,%u]", arguments[i].number,
           (uintptr_t)arguments[i].pointer, spans[i].start, spans[i].end,
           chosen[i] ? chosen[i]->name : 0);
  end_message();
}

void fw_tell_of_return(uint32_t step, bool has_succeeded) {
  if (is_wanted()) begin_message("return"), append("%u,%d", step, has_succeeded), end_message();
}
