#include "batch.h"
#include "../coverage/attach.h"
#include "../coverage/edges.h"
#include "../coverage/operand_log.h"
#include "../coverage/probes.h"
#include "../mutate/custom.h"
#include "../mutate/havoc.h"
#include "../mutate/operands.h"
#include "climb.h"
#include "judged.h"
#include "mutants.h"
#include "samples.h"
#include "solve.h"
#include <stdlib.h>

void (*fw_tear_down)(void);

static void run_input(uint32_t index) {
  fw_load_input(fw_shared->steps[index].position, fw_shared->steps[index].size);
  bool raises_marks = fw_shared->request.kind == FW_REQUEST_RUN;
  (raises_marks ? fw_execute_traced : fw_dry_run)(&(struct fw_trace){.step = index});
}

static void check_input(uint32_t index) {
  fw_load_input(fw_shared->steps[index].position, fw_shared->steps[index].size);
  fw_shared->request.kind == FW_REQUEST_RESULTS ? fw_run_for_result(index) : fw_check();
}

static uint64_t parents_height;

static void run_edit(uint32_t index) {
  struct fw_step step = fw_shared->steps[index];
  if (step.edit == FW_EDIT_CUT) { // earlier cuts may have taken some or all of these bytes
    if (step.position >= fw_shared->request.parent_size) return;
    step.size = MIN(step.size, fw_shared->request.parent_size - step.position);
  }
  if (step.edit == FW_EDIT_INSERT && fw_shared->max_length &&
      fw_shared->request.parent_size + step.size > fw_shared->max_length)
    return;
  struct fw_mutant mutant = fw_fresh_mutant();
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
  struct fw_verdict verdict = fw_execute_mutant(&mutant, (struct fw_trace){.step = index}, 0);
  bool kept = fw_shared->request.slope ? verdict.height == parents_height : verdict.on_goal;
  fw_shared->step_kept_goal[index] = kept;
  if (!kept || step.edit != FW_EDIT_CUT) return;
  fw_sample_as_parent();
  fw_adopt_input();
}

static void run_steps(void (*run_step)(uint32_t)) {
  uint32_t *begun = &fw_shared->progress.steps_begun;
  while (*begun < fw_shared->request.step_count && fw_batch_has_room()) run_step((*begun)++);
}

static void run_edits(void) {
  const struct fw_request *request = &fw_shared->request;
  if (request->slope) {
    fw_load_input(0, request->parent_size);
    fw_climb = (struct fw_climb){.slot = fw_shared->watched_slots[0], .slope = request->slope};
    fw_shared->progress.steps_begun = 1; // or a parent that fails would be sent again for ever
    parents_height = fw_execute(&(struct fw_trace){0}).height;
    fw_shared->progress.steps_begun = !fw_batch_has_room();
  }
  run_steps(run_edit);
  fw_climb.slot = 0;
}

// The latest comparisons go first: they are the ones that stopped the parent.
static void aim_values_at_each_operand(uint32_t tries) {
  uint32_t count = fw_log.unsolved.count;
  tries = MIN(tries, count * fw_shared->tuning.places_per_operand);
  for (uint32_t done = 0; done < tries && fw_batch_has_room(); done++) {
    struct fw_mutant mutant = fw_fresh_mutant();
    if (fw_mutate_values(&mutant, &fw_log.unsolved.items[count - 1 - done % count]))
      fw_execute_mutant(&mutant, (struct fw_trace){0}, 0);
  }
}

static void try_unsolved_operands(uint32_t tries) {
  struct fw_operand_cursor cursor = {0};
  if (fw_mutate_values) aim_values_at_each_operand(tries), tries /= 2;
  while (tries-- && fw_batch_has_room()) {
    struct fw_mutant mutant = fw_fresh_mutant();
    if (!fw_try_next_operand(&mutant, &cursor)) return;
    fw_execute_mutant(&mutant, (struct fw_trace){0}, 1);
  }
}

static bool log_is_a_mutants;

// One change often undoes what a comparison needs, so the next may aim by that mutant's own log.
static bool mutate_values(struct fw_mutant *mutant) {
  const struct fw_tuning *tuning = &fw_shared->tuning;
  if (!fw_mutate_values || fw_one_in(tuning->byte_mutation_odds)) return false;
  bool aims = fw_one_in(tuning->aimed_value_odds);
  if (aims && (mutant->changed || log_is_a_mutants) &&
      fw_shared->progress.executions + 1 < fw_shared->request.max_executions) {
    fw_execute_logged();
    log_is_a_mutants = mutant->changed;
  }
  return fw_batch_has_room() && fw_mutate_values(mutant, aims ? fw_pick_operands() : NULL);
}

// Runs the input after each mutation of a stack, so that an execution costs one mutation. A stack
// ends where it loses the goal.
static void run_havoc(void) {
  const struct fw_request *request = &fw_shared->request;
  uint32_t widest_wander = request->parent_size + fw_shared->tuning.wandering_bytes;
  fw_load_input(0, request->parent_size);
  fw_execute_logged();
  log_is_a_mutants = false;
  try_unsolved_operands(request->operand_tries);
  while (fw_batch_has_room()) {
    struct fw_mutant mutant = fw_fresh_mutant();
    for (uint32_t depth = request->depth_choices[fw_below(FW_CHOICES)]; depth; depth--) {
      uint32_t mutation = 0;
      if (fw_wants_custom() ? !fw_mutate_custom(&mutant)
                            : !mutate_values(&mutant) && !(mutation = fw_mutate(&mutant)))
        break;
      if (fw_mutate_values && !fw_batch_has_room()) return; // a logged run may have failed
      struct fw_trace origin = {.mutation = mutation};
      bool on_goal = fw_execute_mutant(&mutant, origin, fw_shared->tuning.resizing_odds).on_goal;
      if ((request->watched_count && !on_goal) || !fw_batch_has_room()) break;
      // A typed target has few entries, so it wanders among the inputs that keep the goal.
      if (fw_mutate_values && request->watched_count && mutant.size <= widest_wander)
        fw_adopt_input(), log_is_a_mutants = true;
    }
    if (!mutant.changed) return; // a mask or a length limit leaves nothing that applies
  }
}

// For shrinking: havoc with no execution to spend leaves one mutant of the target's own in `input`.
static void make_custom_mutant(void) {
  struct fw_mutant mutant = fw_fresh_mutant();
  if (fw_mutate_custom(&mutant)) fw_shared->progress.input_size = mutant.size;
}

void fw_run_batch(void) {
  fw_random_state = fw_shared->request.random_seed;
  fw_begin_batch();
  if (fw_shared->request.kind == FW_REQUEST_CHECK ||
      fw_shared->request.kind == FW_REQUEST_RESULTS) {
    fw_silence_probes();
    run_steps(check_input);
    return;
  }
  fw_forget_spent_values();
  fw_close_marks(); // rests or wakes the stale sites
  switch ((enum fw_request_kind)fw_shared->request.kind) {
  case FW_REQUEST_RUN:
  case FW_REQUEST_TRACE:
  case FW_REQUEST_PEAKS:
  case FW_REQUEST_EQUALITIES:
  case FW_REQUEST_QUANTITIES:
    run_steps(run_input);
    break;
  case FW_REQUEST_EDITS:
    run_edits();
    break;
  case FW_REQUEST_HAVOC:
    fw_begin_mutating();
    if (!fw_shared->request.max_executions && fw_shared->request.observe_only && fw_custom.mutator)
      make_custom_mutant();
    else if (fw_shared->request.slope == FW_SLOPE_SOLVE)
      fw_solve();
    else
      (fw_shared->request.slope ? fw_run_climb : run_havoc)();
    break;
  case FW_REQUEST_EXIT:
    if (fw_tear_down) fw_tear_down();
    exit(0);
  case FW_REQUEST_CHECK:
  case FW_REQUEST_RESULTS:
    break;
  }
  fw_flush_hits();
}
