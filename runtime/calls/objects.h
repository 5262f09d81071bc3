// The objects that a sequence has got from the library, and which of them it may pass where.
#pragma once
#include "../sequence.h"

enum { FW_MAX_OBJECTS = 4 * FW_MAX_CALLS };

struct fw_object {
  void *pointer;
  const struct fw_object *parent; // the first object of the call that made it
  uint64_t marks;                 // see fw_function
  uint32_t block;
  uint32_t name; // the step that made it, and the slot
  uint16_t kind;
  bool is_usable, is_owned, is_const;
  bool is_new;    // its block was allocated by the call that made it
  bool is_struct; // the caller has allocated it
  bool is_broken; // a call was left in the middle, so it may only be destroyed
};

extern struct fw_object fw_objects[FW_MAX_OBJECTS];
extern uint32_t fw_object_count;

bool fw_is_alive(const struct fw_object *object);
// Whether an object that the caller owns, other than `but`, points at it in any number of steps.
bool fw_is_held(const struct fw_object *object, const struct fw_object *but);
void *fw_address_as(const struct fw_object *object, uint32_t kind);

// Fills the empty places of `chosen`, each with the object that its number counts to. False if the
// call cannot be made rightly.
bool fw_choose_objects(const struct fw_function *function, struct fw_argument *arguments,
                       struct fw_object **chosen);

// `made` has its pointer, parent, name and kind. `first_block` is the first of its call.
struct fw_object *fw_add_object(struct fw_object made, uint32_t traits, uint32_t first_block);
void fw_forget_borrowed(void);
// Those from this one on. What they still hold is not the library's leak.
void fw_drop_objects(uint32_t first);
