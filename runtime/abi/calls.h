/* A library's API, as the dispatcher that fairwing/library/dispatcher.py writes describes it.
   The library's own flags compile this, so it suits any dialect of C and C++.

   An input is a row of calls. Each has a head (see fairwing/model/sequences.py), one byte that
   repeats it, the `width` bytes of each slot, and then the contents of each slot that has some. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum {
  FW_LEAD = 0xf5, /* of a mark, an end of contents, or an escape */
  FW_MARK = 0xc7,
  FW_END_OF_CONTENTS = 0xc0,
  FW_ESCAPE = 0xc1, /* stands for nothing, so that FW_LEAD can be followed by any byte */
  FW_HEAD_BYTES = 6,
  FW_MAX_SLOTS_OF_CALL = 31,
  FW_MAX_CALLS = 96,
  FW_MOST_TURNS = 4096, /* of a call whose repeating byte is 255 */
  FW_SCRATCH_BYTES = 1 << 20,
  FW_NONE = 0xffff /* as a kind or a function */
};

/* What a slot gives its call. */
enum fw_role {
  FW_AS_NUMBER,  /* the bits of `mask` */
  FW_AS_REAL,    /* the bits of a double */
  FW_AS_CHOICE,  /* one of its constants */
  FW_AS_OBJECT,  /* of `kind`, counted from the newest */
  FW_AS_MADE,    /* a place where the call leaves an object of `kind` */
  FW_AS_STRUCT,  /* `size` zeroed bytes, which the call makes an object of `kind` */
  FW_AS_ROOM,    /* for as many items of `size` as the input says, up to `mask` */
  FW_AS_SCRATCH, /* far more room than is likely to be needed; it starts with the slot's bytes.
 If it may be null, one byte decides that */
  /* These have contents. */
  FW_AS_BYTES,  /* up to `mask` items of `size`, in a block that ends where they do */
  FW_AS_PADDED, /* the same, at the start of scratch memory */
  FW_AS_PATH,
  FW_AS_STREAM,
  FW_AS_DESCRIPTOR,
  FW_AS_SUPPLY /* for __fairwing_supply to hand out */
};

enum fw_trait {
  FW_ENDS_IN_NUL = 1,
  FW_MAY_BE_NULL = 2,
  FW_IS_CHANGED = 4,
  FW_IS_TAKEN = 8, /* the call may keep it or free it, so it has to be the caller's own */
  FW_IS_DESTROYED = 16,
  FW_IS_BORROWED = 32, /* of what a call makes; with neither of these, the heap decides */
  FW_IS_OWNED = 64,
  FW_IS_CONST = 128,
  FW_IS_WHOLE = 256 /* it has to be at the start of a block from malloc */
};

struct fw_slot {
  uint16_t role, traits, width, kind;
  uint32_t size;
  uint64_t mask;
  uint32_t first_constant, constant_count;
};

struct fw_argument {
  void *pointer;
  uint64_t number; /* of a buffer, its items */
};

struct fw_function {
  /* Puts the result after the last argument, and returns whether the call succeeded. */
  int (*call)(struct fw_argument *arguments);
  uint32_t hash;
  uint16_t place; /* in fw_call_counts */
  uint16_t slot_count;
  uint32_t first_slot;
  uint16_t result_kind;
  uint8_t result_traits;
  uint8_t repeats;               /* 1: it is worth calling in a loop */
  uint8_t removes;               /* 1: what was borrowed may be gone after it */
  uint64_t needs, forbids, sets; /* marks on its first object, which keep calls in order */
};

struct fw_kind {
  uint16_t base, destructor;
  void *(*as_base)(void *object); /* NULL: the address is the same */
  /* Functions, as spans of `lists`. */
  uint32_t first_maker, maker_count, first_user, user_count;
};

struct fw_api {
  const struct fw_function *functions; /* in the order of their hashes */
  uint32_t function_count;
  const struct fw_slot *slots;
  const struct fw_kind *kinds;
  const uint16_t *lists;
  const uint64_t *constants;
  uint32_t common_constants;     /* this many come first, and may suit any number */
  const char *samples;           /* of the project's own, end to end */
  const uint32_t *sample_starts; /* and then where the last one ends */
  uint32_t sample_count;
  void (*set_up)(void);
};

#ifdef __cplusplus
extern "C" {
#endif
extern const struct fw_api __fairwing_api;
int __fairwing_run_calls(const uint8_t *input, size_t size);
/* For the callbacks that the library is given. */
size_t __fairwing_supply(void *to, size_t most);
void __fairwing_leave_call(void);
#ifdef __cplusplus
}
#endif
