#include "climb.h"
#include "../coverage/operand_log.h"
#include "../coverage/probes.h"
#include "../mutate/havoc.h"
#include "mutants.h"

enum { SECANT_STEPS = 4 };

static uint8_t *hot_byte(struct fw_mutant *mutant) {
  const struct fw_request *request = &fw_shared->request;
  return fw_touch(mutant, request->hot[fw_below(request->hot_count)], 1);
}

static void nudge_hot_byte(struct fw_mutant *mutant) {
  uint8_t *byte = hot_byte(mutant), step = (uint8_t)(1 << fw_below(8));
  const uint8_t choices[4] = {*byte ^ step, *byte + step, *byte - step, (uint8_t)fw_random()};
  *byte = choices[fw_below(4)];
}

// Between the operands. False if the comparison was not met.
static bool measure_difference(struct fw_mutant *mutant, double *difference) {
  if (!fw_batch_has_room()) return false;
  uint64_t height = fw_execute_mutant(mutant, (struct fw_trace){0}, 0).height;
  *difference = (double)(int64_t)(height - FW_NO_DIFFERENCE);
  return height;
}

// A climb stops where no one byte helps, and an equation has many such places. This goes from one
// to the next instead, with about four executions for each.
static void solve_for_one_byte(void) {
  struct fw_mutant mutant = fw_fresh_mutant();
  *hot_byte(&mutant) = (uint8_t)fw_random();
  uint8_t *byte = hot_byte(&mutant);
  double difference, last_difference;
  if (!measure_difference(&mutant, &last_difference)) return;
  fw_adopt_input();
  int last = *byte, next = last < 128 ? last + 32 : last - 32;
  for (int step = 0; step < SECANT_STEPS && next != last; step++) {
    *byte = (uint8_t)next;
    if (!measure_difference(&mutant, &difference) || difference == last_difference) return;
    double root = next - difference * (next - last) / (difference - last_difference);
    last = next, last_difference = difference;
    next = (int)(MIN(MAX(root, 0), UINT8_MAX) + 0.5);
  }
}

void fw_run_climb(void) {
  struct fw_request *request = &fw_shared->request;
  fw_load_input(0, request->parent_size);
  fw_climb = (struct fw_climb){.slot = fw_shared->watched_slots[0], .slope = request->slope};
  fw_clear_log();
  uint64_t height = fw_execute(&(struct fw_trace){0}).height;
  bool is_only_hot = request->hot_share == FW_ONLY_HOT;
  while (request->slope == FW_SLOPE_SECANT && fw_batch_has_room()) solve_for_one_byte();
  while (fw_batch_has_room()) {
    struct fw_mutant mutant = fw_fresh_mutant();
    bool is_mutated = fw_mutate_values && !fw_one_in(fw_shared->tuning.byte_mutation_odds) &&
                      fw_mutate_values(&mutant, NULL);
    for (uint32_t depth = request->depth_choices[fw_below(FW_CHOICES)]; depth && !is_mutated;
         depth--)
      is_only_hot ? nudge_hot_byte(&mutant) : (void)fw_mutate(&mutant);
    if (!mutant.changed) break;
    struct fw_verdict verdict = fw_execute_mutant(
        &mutant, (struct fw_trace){0}, is_only_hot ? 0 : fw_shared->tuning.resizing_odds);
    // Drifting at the same height crosses plateaus, but must not let the input swell.
    if (verdict.height > height && !is_only_hot) {
      request->hot[0] = mutant.changed_end;
      request->hot_count = MAX(request->hot_count, 1);
    } else if (verdict.height < height || mutant.size != request->parent_size) {
      continue;
    }
    height = verdict.height;
    fw_adopt_input();
  }
  fw_climb.slot = 0;
}
