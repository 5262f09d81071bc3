#include "batch.h"
#include "../coverage/edges.h"
#include "../coverage/operand_log.h"
#include "../coverage/probes.h"
#include "../mutate/custom.h"
#include "../mutate/havoc.h"
#include "../mutate/lengths.h"
#include "../mutate/operands.h"
#include "execute.h"
#include <stdlib.h>

static void make_ascii(uint8_t *bytes, uint32_t size) {
  for (uint32_t i = 0; i < size; i++) {
    uint8_t byte = bytes[i] & 0x7f;
    bytes[i] = (byte >= ' ' && byte < 0x7f) || (byte >= '\t' && byte <= '\r') ? byte : ' ';
  }
}

// `resizing_odds` are those that a length which was overwritten resizes its span; 0: never.
static struct fw_verdict execute_mutant(struct fw_mutant *mutant, struct fw_trace origin,
                                        uint32_t resizing_odds) {
  if (mutant->lengths) fw_settle_lengths(mutant, resizing_odds && fw_one_in(resizing_odds));
  if (fw_shared->only_ascii) make_ascii(mutant->bytes, mutant->size);
  fw_shared->progress.input_size = mutant->size;
  fw_shared->progress.mutants++;
  origin.position = MIN(mutant->changed_end, mutant->size);
  struct fw_verdict verdict = fw_execute(&origin);
  fw_shared->progress.mutants_on_goal += verdict.on_goal;
  return verdict;
}

static void load_input(uint32_t offset, uint32_t size) {
  memcpy(fw_shared->input, fw_shared->parent + offset, size);
  fw_shared->progress.input_size = size;
  fw_shared->ingredient_count = 0;
  fw_copy_lengths(&fw_shared->input_lengths, &fw_shared->parent_lengths);
}

static void adopt_input(void) {
  memcpy(fw_shared->parent, fw_shared->input, fw_shared->progress.input_size);
  fw_shared->request.parent_size = fw_shared->progress.input_size;
  fw_copy_lengths(&fw_shared->parent_lengths, &fw_shared->input_lengths);
}

static struct fw_mutant fresh_mutant(void) {
  const struct fw_request *request = &fw_shared->request;
  load_input(0, request->parent_size);
  bool masked = request->kind == FW_REQUEST_HAVOC && request->masked;
  if (masked) memcpy(fw_shared->input_mask, fw_shared->mask, request->parent_size + 1);
  struct fw_lengths *lengths = &fw_shared->input_lengths;
  return (struct fw_mutant){.bytes = fw_shared->input,
                            .lengths = lengths->count ? lengths : NULL,
                            .mask = masked ? fw_shared->input_mask : NULL,
                            .size = request->parent_size,
                            .limit = request->growth_limit};
}

static void run_input(uint32_t index) {
  load_input(fw_shared->steps[index].position, fw_shared->steps[index].size);
  bool raises_marks = fw_shared->request.kind == FW_REQUEST_RUN;
  (raises_marks ? fw_execute_traced : fw_look)(&(struct fw_trace){.step = index});
}

static void run_edit(uint32_t index) {
  struct fw_step step = fw_shared->steps[index];
  if (step.edit == FW_EDIT_CUT) { // earlier cuts may have taken some or all of these bytes
    if (step.position >= fw_shared->request.parent_size) return;
    step.size = MIN(step.size, fw_shared->request.parent_size - step.position);
  }
  if (step.edit == FW_EDIT_INSERT && fw_shared->max_length &&
      fw_shared->request.parent_size + step.size > fw_shared->max_length)
    return;
  struct fw_mutant mutant = fresh_mutant();
  uint8_t *at = mutant.bytes + step.position;
  switch ((enum fw_edit)step.edit) {
  case FW_EDIT_FLIP:
    for (uint32_t i = 0; i < step.size; i++) at[i] ^= (uint8_t)step.value;
    break;
  case FW_EDIT_WRITE:
    fw_store_integer(at, step.value, step.size, false);
    break;
  case FW_EDIT_INSERT:
    memset(fw_open_gap(&mutant, step.position, step.size), (uint8_t)step.value, step.size);
    break;
  case FW_EDIT_DELETE:
  case FW_EDIT_CUT:
    fw_remove(&mutant, step.position, step.size);
    break;
  }
  mutant.changed_end = step.position + 1;
  bool kept = execute_mutant(&mutant, (struct fw_trace){.step = index}, 0).on_goal;
  fw_shared->step_kept_goal[index] = kept;
  if (kept && step.edit == FW_EDIT_CUT) adopt_input();
}

static void run_steps(void (*run_step)(uint32_t)) {
  uint32_t *begun = &fw_shared->progress.steps_begun;
  while (*begun < fw_shared->request.step_count && fw_batch_has_room()) run_step((*begun)++);
}

static void try_unsolved_operands(uint32_t tries) {
  struct fw_operand_cursor cursor = {0};
  while (tries-- && fw_batch_has_room()) {
    struct fw_mutant mutant = fresh_mutant();
    if (!fw_try_next_operand(&mutant, &cursor)) return;
    execute_mutant(&mutant, (struct fw_trace){0}, 1);
  }
}

// Runs the input after each mutation of a stack, so that an execution costs one mutation. A stack
// ends where it loses the goal.
static void run_havoc(void) {
  const struct fw_request *request = &fw_shared->request;
  load_input(0, request->parent_size);
  fw_execute_logged();
  try_unsolved_operands(request->operand_tries);
  while (fw_batch_has_room()) {
    struct fw_mutant mutant = fresh_mutant();
    for (uint32_t depth = request->depth_choices[fw_below(FW_CHOICES)]; depth; depth--) {
      uint32_t mutation = 0;
      if (!(fw_wants_custom() ? fw_mutate_custom(&mutant) : (mutation = fw_mutate(&mutant)))) break;
      struct fw_trace origin = {.mutation = mutation};
      bool on_goal = execute_mutant(&mutant, origin, fw_shared->tuning.resizing_odds).on_goal;
      if ((request->watched_count && !on_goal) || !fw_batch_has_room()) break;
    }
    if (!mutant.changed) return; // a mask or a length limit leaves nothing that applies
  }
}

static void run_climb(void) {
  struct fw_request *request = &fw_shared->request;
  load_input(0, request->parent_size);
  fw_climb = (struct fw_climb){fw_shared->watched_slots[0], request->slope, 0};
  fw_clear_log();
  uint64_t height = fw_execute(&(struct fw_trace){0}).height;
  while (fw_batch_has_room()) {
    struct fw_mutant mutant = fresh_mutant();
    for (uint32_t depth = request->depth_choices[fw_below(FW_CHOICES)]; depth; depth--)
      fw_mutate(&mutant);
    if (!mutant.changed) break;
    struct fw_verdict verdict =
        execute_mutant(&mutant, (struct fw_trace){0}, fw_shared->tuning.resizing_odds);
    // Drifting at the same height crosses plateaus, but must not let the input swell.
    if (verdict.height > height) {
      request->hot[0] = mutant.changed_end;
      request->hot_count = MAX(request->hot_count, 1);
    } else if (verdict.height < height || mutant.size != request->parent_size) {
      continue;
    }
    height = verdict.height;
    adopt_input();
  }
  fw_climb.slot = 0;
}

void fw_run_batch(void) {
  fw_random_state = fw_shared->request.random_seed;
  fw_begin_batch();
  fw_forget_spent_values();
  fw_close_marks(); // rests or wakes the stale sites
  switch ((enum fw_request_kind)fw_shared->request.kind) {
  case FW_REQUEST_RUN:
  case FW_REQUEST_TRACE:
  case FW_REQUEST_GAUGE:
  case FW_REQUEST_EQUALITIES:
  case FW_REQUEST_QUANTITIES:
    run_steps(run_input);
    break;
  case FW_REQUEST_EDITS:
    run_steps(run_edit);
    break;
  case FW_REQUEST_HAVOC:
    fw_begin_mutating();
    (fw_shared->request.slope ? run_climb : run_havoc)();
    break;
  case FW_REQUEST_EXIT:
    exit(0);
  }
  fw_flush_hits();
}
