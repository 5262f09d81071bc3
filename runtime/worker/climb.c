#include "climb.h"
#include "../coverage/operand_log.h"
#include "../coverage/probes.h"
#include "../mutate/havoc.h"
#include "mutants.h"

void fw_run_climb(void) {
  struct fw_request *request = &fw_shared->request;
  fw_load_input(0, request->parent_size);
  fw_climb = (struct fw_climb){fw_shared->watched_slots[0], request->slope, 0};
  fw_clear_log();
  uint64_t height = fw_execute(&(struct fw_trace){0}).height;
  while (fw_batch_has_room()) {
    struct fw_mutant mutant = fw_fresh_mutant();
    for (uint32_t depth = request->depth_choices[fw_below(FW_CHOICES)]; depth; depth--)
      fw_mutate(&mutant);
    if (!mutant.changed) break;
    struct fw_verdict verdict =
        fw_execute_mutant(&mutant, (struct fw_trace){0}, fw_shared->tuning.resizing_odds);
    // Drifting at the same height crosses plateaus, but must not let the input swell.
    if (verdict.height > height) {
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
