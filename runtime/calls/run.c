// Makes the calls that an input stands for, leaving out any that would be a misuse, and then
// destroys what is left.
#include "blocks.h"
#include "steps.h"
#include <setjmp.h>

OPTIONAL void __lsan_ignore_object(const void *);

static const struct fw_api *const api = &__fairwing_api;
static uint32_t step_count;
static jmp_buf *way_out;
static bool is_untidy; // what is left at the end may then be nobody's fault

struct step {
  const struct fw_function *function;
  uint32_t number;
  struct fw_argument arguments[FW_MAX_SLOTS_OF_CALL + 1];
  struct fw_span spans[FW_MAX_SLOTS_OF_CALL];
  struct fw_object *chosen[FW_MAX_SLOTS_OF_CALL];
};

void __fairwing_leave_call(void) {
  if (way_out) _longjmp(*way_out, 1);
}

static struct fw_object *first_object(const struct step *step) {
  for (uint32_t i = 0; i < step->function->slot_count; i++)
    if (step->chosen[i]) return step->chosen[i];
  return NULL;
}

static bool call(struct step *step) {
  jmp_buf here;
  if (_setjmp(here)) {
    way_out = NULL, is_untidy = true;
    for (uint32_t i = 0; i < step->function->slot_count; i++)
      if (step->chosen[i]) step->chosen[i]->is_broken = true;
    return false;
  }
  way_out = &here;
  const bool has_succeeded = step->function->call(step->arguments);
  way_out = NULL;
  return has_succeeded;
}

static void add(const struct step *step, uint32_t place, void *pointer, uint32_t kind,
                uint32_t traits, uint32_t first_block, bool has_succeeded) {
  if (!pointer) return;
  const bool is_struct = place < step->function->slot_count &&
                         fw_slots_of(api, step->function)[place].role == FW_AS_STRUCT;
  if (kind == FW_NONE || !has_succeeded) {
    if (__lsan_ignore_object) __lsan_ignore_object(pointer);
    is_untidy |= is_struct;
    return;
  }
  const uint32_t name = step->number * (FW_MAX_SLOTS_OF_CALL + 1) + place;
  const struct fw_object made = {.pointer = pointer,
                                 .parent = first_object(step),
                                 .name = name,
                                 .kind = (uint16_t)kind,
                                 .is_struct = is_struct};
  struct fw_object *object = fw_add_object(made, traits, first_block);
  if (object && is_struct) object->is_owned = true;
}

static bool make_step(struct step *step) {
  const struct fw_function *function = step->function;
  const struct fw_slot *slots = fw_slots_of(api, function);
  const uint32_t count = function->slot_count, first_block = fw_block_count();
  if (fw_shared) fw_shared->calls.attempts[function->place]++;
  const bool has_succeeded = call(step);
  if (fw_shared) fw_shared->calls.successes[function->place] += has_succeeded;

  if (function->removes) fw_forget_borrowed();
  if (first_object(step)) first_object(step)->marks |= function->sets;
  for (uint32_t i = 0; i < count; i++) {
    struct fw_object *object = step->chosen[i];
    if (!object || !(slots[i].traits & FW_IS_TAKEN) || !fw_is_alive(object)) continue;
    if (slots[i].traits & FW_IS_DESTROYED)
      object->is_usable = false;
    else if (fw_is_held(object, NULL))
      object->is_owned = false;
  }
  for (uint32_t i = 0; i < count; i++) {
    void *pointer = step->arguments[i].pointer;
    if (slots[i].role == FW_AS_MADE || slots[i].role == FW_AS_STRUCT)
      add(step, i, slots[i].role == FW_AS_MADE ? *(void **)pointer : pointer, slots[i].kind,
          slots[i].traits, first_block, has_succeeded);
  }
  add(step, count, step->arguments[count].pointer, function->result_kind, function->result_traits,
      first_block, has_succeeded);
  return has_succeeded;
}

static bool find_objects(struct step *step) {
  if (!fw_choose_objects(step->function, step->arguments, step->chosen)) return false;
  const struct fw_slot *slots = fw_slots_of(api, step->function);
  for (uint32_t i = 0; i < step->function->slot_count; i++)
    if (step->chosen[i]) step->arguments[i].pointer = fw_address_as(step->chosen[i], slots[i].kind);
  step->number = step_count++;
  return true;
}

// `turns` is as for fw_tell_of_step; UINT32_MAX: it is not told of.
// Returns whether the destructor has refused: it gave an error, and the object is still there.
static bool destroy(struct fw_object *object, uint32_t turns) {
  const uint32_t destructor = api->kinds[object->kind].destructor;
  // Whether the call that should have filled a struct did so shows in what it points at.
  const bool is_empty = object->is_struct && !fw_blocks_reach(&object->block, 1, FW_NO_BLOCK, NULL);
  if (destructor == FW_NONE || is_empty) {
    is_untidy |= object->is_struct && !is_empty;
    object->is_usable = false;
    return false;
  }
  struct step step = {.function = &api->functions[destructor]};
  const struct fw_slot *slots = fw_slots_of(api, step.function);
  for (uint32_t i = 0, is_placed = false; i < step.function->slot_count; i++) {
    const struct fw_object *parent = object->parent;
    if (slots[i].role != FW_AS_OBJECT) continue;
    if (!(slots[i].traits & FW_IS_DESTROYED)) {
      if (parent && fw_is_alive(parent) && fw_is_kind_of(api, parent->kind, slots[i].kind))
        step.chosen[i] = &fw_objects[parent - fw_objects];
    } else if (!is_placed && fw_is_kind_of(api, object->kind, slots[i].kind)) {
      step.chosen[i] = object, is_placed = true;
    } else {
      step.arguments[i].number = UINT8_MAX;
    }
  }
  if (find_objects(&step)) {
    if (turns != UINT32_MAX)
      fw_tell_of_step(step.number, step.function, NULL, turns, step.arguments, step.spans,
                      step.chosen);
    const bool has_succeeded = make_step(&step);
    if (turns != UINT32_MAX) fw_tell_of_return(step.number, has_succeeded);
  }
  is_untidy |= object->is_usable && object->is_struct;
  object->is_usable = false;
  return step.arguments[step.function->slot_count].number && !object->is_struct &&
         fw_block_is_live(object->block);
}

// A connection points at its statements, and yet will not close until they are gone.
static void destroy_after_its_parts(struct fw_object *whole, uint32_t turns) {
  bool has_parts = false;
  for (struct fw_object *part = fw_objects + fw_object_count; --part > whole;) {
    if (part->parent != whole || !part->is_new || !fw_is_alive(part)) continue;
    part->is_owned = has_parts = true;
    destroy(part, turns);
  }
  whole->is_usable = has_parts;
  if (has_parts) destroy(whole, turns);
}

// The newest first, but never one that another still points at.
static void destroy_since(uint32_t first, uint32_t turns) {
  for (uint32_t i = fw_object_count; i-- > first;) {
    struct fw_object *object = &fw_objects[i];
    if (!object->is_owned || !fw_is_alive(object) || fw_is_held(object, NULL)) continue;
    if (destroy(object, turns)) destroy_after_its_parts(object, turns);
    i = fw_object_count;
  }
  for (uint32_t i = first; i < fw_object_count; i++)
    is_untidy |= fw_objects[i].is_struct && fw_is_alive(&fw_objects[i]);
}

static bool objects_are_alive(const struct step *step) {
  for (uint32_t i = 0; i < step->function->slot_count; i++)
    if (step->chosen[i] && !fw_is_alive(step->chosen[i])) return false;
  return true;
}

// A loop ends where its call fails, or leaves its object as it was. The first turn does not count
// for that: whether it changes a member that was never set depends on what fresh memory holds.
static void run_call(const uint8_t *input, const struct fw_call *found) {
  struct step step;
  step.function = found->function;
  memset(step.chosen, 0, step.function->slot_count * sizeof *step.chosen);
  fw_read_numbers(input, found, step.arguments, step.spans);
  if (!find_objects(&step)) return;
  const uint32_t at = found->start + FW_HEAD_BYTES;
  const struct fw_object *object = first_object(&step);
  const uint32_t repeats = step.function->repeats && object && at < found->end ? input[at] : 0;
  const uint32_t turns = repeats == UINT8_MAX ? FW_MOST_TURNS : 1 + repeats;
  const uint32_t first_made = fw_object_count, later_steps = step_count;
  const struct fw_holdings holdings = fw_holdings();
  bool has_succeeded = false;
  for (uint32_t turn = 1; fw_make_buffers(input, step.function, step.spans, step.arguments);
       turn++) {
    if (turn == 1)
      fw_tell_of_step(step.number, step.function, found, turns, step.arguments, step.spans,
                      step.chosen);
    const uint64_t before = repeats ? fw_block_digest(object->block) : 0;
    const bool goes_on = make_step(&step);
    has_succeeded |= goes_on;
    if (!repeats) break;
    // So that a program can say the same with one plain loop, nothing outlives its turn.
    destroy_since(first_made, turn == 1 ? 0 : UINT32_MAX);
    fw_drop_objects(first_made);
    fw_release_since(holdings);
    step_count = later_steps + FW_MAX_SLOTS_OF_CALL; // however many turns there are
    if (!goes_on || turn == turns || !objects_are_alive(&step) ||
        (turn > 1 && before == fw_block_digest(object->block)))
      break;
  }
  fw_tell_of_return(step.number, has_succeeded);
}

int __fairwing_run_calls(const uint8_t *input, size_t size) {
  static bool is_set_up;
  struct fw_call calls[FW_MAX_CALLS];
  if (!is_set_up) is_set_up = true, api->set_up();
  const uint32_t count = fw_find_calls(api, input, (uint32_t)size, calls);
  fw_tell_of_input();
  fw_begin_blocks();
  step_count = 0, is_untidy = false;
  for (uint32_t i = 0; i < count; i++) run_call(input, &calls[i]);
  destroy_since(0, 1);
  fw_drop_objects(0);
  fw_release_since((struct fw_holdings){0});
  fw_end_blocks();
  for (uint32_t block = 0; is_untidy && __lsan_ignore_object && block < fw_block_count(); block++)
    if (fw_block_is_live(block)) __lsan_ignore_object(fw_block_start(block));
  return 0;
}
