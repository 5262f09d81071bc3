#include "objects.h"
#include "blocks.h"

OPTIONAL void __lsan_ignore_object(const void *);

struct fw_object fw_objects[FW_MAX_OBJECTS];
uint32_t fw_object_count;

bool fw_is_alive(const struct fw_object *object) {
  return object->is_usable && (object->block == FW_NO_BLOCK || fw_block_is_live(object->block));
}

bool fw_is_held(const struct fw_object *object, const struct fw_object *but) {
  uint32_t roots[FW_MAX_OBJECTS], count = 0;
  for (const struct fw_object *each = fw_objects; each < fw_objects + fw_object_count; each++)
    if (each != object && each != but && each->is_owned && fw_is_alive(each))
      roots[count++] = each->block;
  return count && fw_blocks_reach(roots, count, object->block, object->pointer);
}

void *fw_address_as(const struct fw_object *object, uint32_t wanted) {
  const struct fw_kind *kinds = __fairwing_api.kinds;
  void *pointer = object->pointer;
  for (uint32_t kind = object->kind; kind != wanted; kind = kinds[kind].base)
    if (kinds[kind].as_base) pointer = kinds[kind].as_base(pointer);
  return pointer;
}

static bool is_whole(const struct fw_object *object) {
  return object->block != FW_NO_BLOCK && fw_block_start(object->block) == object->pointer;
}

static bool suits(const struct fw_object *object, const struct fw_function *function,
                  uint32_t place, struct fw_object *const *chosen) {
  const struct fw_slot *slots = fw_slots_of(&__fairwing_api, function), *slot = &slots[place];
  if (!fw_is_alive(object) || !fw_is_kind_of(&__fairwing_api, object->kind, slot->kind))
    return false;
  if (object->is_broken && !(slot->traits & FW_IS_DESTROYED)) return false;
  if ((slot->traits & FW_IS_WHOLE) && !is_whole(object)) return false;
  if (object->is_const && (slot->traits & FW_IS_CHANGED)) return false;
  if ((slot->traits & FW_IS_TAKEN) && !object->is_owned) return false;
  for (uint32_t i = 0; i < function->slot_count; i++)
    if (chosen[i] == object && ((slot->traits | slots[i].traits) & FW_IS_CHANGED)) return false;
  return true;
}

static struct fw_object *choose(const struct fw_function *function, uint32_t place,
                                uint64_t *number, struct fw_object *const *chosen) {
  const bool destroys = fw_slots_of(&__fairwing_api, function)[place].traits & FW_IS_DESTROYED;
  struct fw_object *suitable[FW_MAX_OBJECTS];
  uint32_t count = 0;
  for (uint32_t i = fw_object_count; i--;) {
    if (suits(&fw_objects[i], function, place, chosen)) suitable[count++] = &fw_objects[i];
    // A newer object may point into the parts of an older one, so they go in the opposite order.
    if (destroys && fw_objects[i].is_owned && fw_is_alive(&fw_objects[i])) break;
  }
  return count ? suitable[*number %= count] : NULL;
}

// Giving an object to a part of itself would make a ring.
static bool would_make_ring(const struct fw_object *given, struct fw_object *const *chosen,
                            uint32_t count) {
  for (uint32_t i = 0; i < count; i++)
    if (chosen[i] && !chosen[i]->is_owned && !fw_is_held(chosen[i], given)) return true;
  return false;
}

bool fw_choose_objects(const struct fw_function *function, struct fw_argument *arguments,
                       struct fw_object **chosen) {
  const struct fw_slot *slots = fw_slots_of(&__fairwing_api, function);
  const uint32_t count = function->slot_count;
  // From the last, since a container is made before what goes into it.
  for (uint32_t i = count; i--;) {
    if (chosen[i] && (slots[i].traits & FW_IS_WHOLE) && !is_whole(chosen[i])) return false;
    if (slots[i].role != FW_AS_OBJECT || chosen[i]) continue;
    const bool may_be_null = slots[i].traits & FW_MAY_BE_NULL;
    if (may_be_null && arguments[i].number == UINT8_MAX) continue;
    chosen[i] = choose(function, i, &arguments[i].number, chosen);
    if (!chosen[i] && !may_be_null) return false;
    if (chosen[i] && (slots[i].traits & FW_IS_TAKEN) && fw_is_held(chosen[i], NULL)) return false;
  }
  const struct fw_object *first = NULL;
  for (uint32_t i = count; i--;) {
    if (!chosen[i]) continue;
    first = chosen[i];
    const bool is_given = (slots[i].traits & (FW_IS_TAKEN | FW_IS_DESTROYED)) == FW_IS_TAKEN;
    if (is_given && would_make_ring(chosen[i], chosen, count)) return false;
  }
  const uint64_t marks = first ? first->marks : 0;
  return (marks & function->needs) == function->needs && !(marks & function->forbids);
}

struct fw_object *fw_add_object(struct fw_object made, uint32_t traits, uint32_t first_block) {
  if (fw_object_count == FW_MAX_OBJECTS) {
    if (__lsan_ignore_object) __lsan_ignore_object(made.pointer);
    return NULL;
  }
  made.block = fw_block_around(made.pointer);
  made.is_usable = true, made.is_const = traits & FW_IS_CONST;
  made.is_new = made.block != FW_NO_BLOCK && made.block >= first_block;
  if (!(traits & FW_IS_BORROWED) && (made.is_new || (traits & FW_IS_OWNED)))
    made.is_owned = !fw_is_held(&made, NULL);
  for (struct fw_object *each = fw_objects; each < fw_objects + fw_object_count; each++) {
    if (each->pointer != made.pointer || !fw_is_alive(each)) continue;
    if (each->is_owned || each->is_const < made.is_const)
      return each->kind == made.kind ? each : NULL;
    if (each->kind == made.kind) made.marks = each->marks, each->is_usable = false;
  }
  fw_objects[fw_object_count] = made;
  return &fw_objects[fw_object_count++];
}

static bool is_prefixed(const struct fw_object *object) {
  return object->is_new && __fairwing_api.kinds[object->kind].destructor != FW_NONE &&
         (const char *)object->pointer - (const char *)fw_block_start(object->block) <=
             FW_LONGEST_PREFIX;
}

// One that has a block to itself is seen to go when that is freed.
void fw_forget_borrowed(void) {
  for (struct fw_object *each = fw_objects; each < fw_objects + fw_object_count; each++)
    if (!each->is_owned && !is_whole(each) && !is_prefixed(each)) each->is_usable = false;
}

void fw_drop_objects(uint32_t first) {
  for (; fw_object_count > first; fw_object_count--) {
    struct fw_object *object = &fw_objects[fw_object_count - 1];
    if (__lsan_ignore_object && fw_block_is_live(object->block))
      __lsan_ignore_object(fw_block_start(object->block));
    *object = (struct fw_object){0};
  }
}
