#include "arguments.h"
#include "blocks.h"
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

OPTIONAL void __lsan_ignore_object(const void *);

enum {
  MAX_RESOURCES = 1024,
  MAX_SCRATCHES = 128,
  SCRATCH_STRIDE = 2 * FW_SCRATCH_BYTES, // what lies between two cannot be touched
  WIPING_STEP = 512,
};

// The library may free or close any of these itself.
static struct resource {
  void *memory;
  FILE *stream;
  uint32_t block;
  int descriptor; // 0: none
  ino_t file;
  bool is_named;
} resources[MAX_RESOURCES];
static uint8_t *scratches;
static struct fw_holdings held;
static uint32_t opened_scratches;
static struct {
  const uint8_t *next;
  size_t left;
} supply;

static uint64_t chosen_constant(const struct fw_slot *slot, uint64_t number) {
  const uint64_t *constants = __fairwing_api.constants + slot->first_constant;
  for (uint32_t i = 0; i < slot->constant_count; i++)
    if (((constants[i] ^ number) & slot->mask) == 0) return constants[i];
  return constants[number % slot->constant_count];
}

// A caller that passes NaN or 1e300 is mostly at fault, so other bits give modest values too.
static uint64_t modest_real(uint64_t bits) {
  double real;
  memcpy(&real, &bits, sizeof real);
  if (real == 0 || (__builtin_fabs(real) >= 1e-6 && __builtin_fabs(real) <= 1e6)) return bits;
  real = (int16_t)(bits ^ bits >> 48) / 256.0;
  memcpy(&bits, &real, sizeof bits);
  return bits;
}

void fw_read_numbers(const uint8_t *input, const struct fw_call *call,
                     struct fw_argument *arguments, struct fw_span *spans) {
  const struct fw_slot *slots = fw_slots_of(&__fairwing_api, call->function);
  const uint32_t count = call->function->slot_count, end = call->end;
  uint32_t at = call->start + FW_HEAD_BYTES + 1;
  for (uint32_t i = 0; i < count; at += slots[i++].width) {
    uint64_t number = 0;
    spans[i] = (struct fw_span){MIN(at, end), MIN(at + slots[i].width, end)};
    memcpy(&number, input + spans[i].start, MIN(spans[i].end - spans[i].start, sizeof number));
    number =
        slots[i].role == FW_AS_CHOICE ? chosen_constant(&slots[i], number) : number & slots[i].mask;
    if (slots[i].role == FW_AS_REAL) number = modest_real(number);
    for (uint32_t from = spans[i].start; slots[i].role == FW_AS_SCRATCH && from < spans[i].end;)
      number |= input[from++]; // so that a replay can tell whether it holds anything
    arguments[i] = (struct fw_argument){NULL, number};
  }
  arguments[count] = (struct fw_argument){0};
  for (uint32_t i = 0; i < count; i++) {
    if (!fw_has_contents(&slots[i])) continue;
    at = MIN(at, end);
    spans[i] = (struct fw_span){at, fw_find_pair(input, at, end, FW_END_OF_CONTENTS)};
    at = spans[i].end + 2;
  }
}

// Returns how many bytes the contents stand for, up to `most`. `to` may be NULL.
static size_t unescape(const uint8_t *input, struct fw_span span, uint8_t *to, size_t most) {
  size_t size = 0;
  while (span.start < span.end && size < most) {
    const uint32_t escape = fw_find_pair(input, span.start, span.end, FW_ESCAPE);
    const size_t run = MIN(MIN(escape + 1, span.end) - span.start, most - size);
    if (to) memcpy(to + size, input + span.start, run);
    size += run, span.start = escape + 2;
  }
  return size;
}

static struct resource *new_resource(void) {
  if (held.resources == MAX_RESOURCES) return NULL;
  resources[held.resources] = (struct resource){.block = FW_NO_BLOCK};
  return &resources[held.resources++];
}

static void *new_block(size_t size, bool is_zeroed) {
  struct resource *resource = new_resource();
  if (!resource) return NULL;
  resource->memory = is_zeroed ? calloc(size, 1) : malloc(size);
  resource->block = fw_block_around(resource->memory);
  return resource->memory;
}

static uint8_t *new_scratch(void) {
  if (!scratches)
    scratches = mmap(NULL, (size_t)(MAX_SCRATCHES + 1) * SCRATCH_STRIDE, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (scratches == MAP_FAILED || held.scratches == MAX_SCRATCHES) return NULL;
  uint8_t *scratch = scratches + (size_t)held.scratches * SCRATCH_STRIDE + FW_SCRATCH_BYTES;
  if (held.scratches == opened_scratches) {
    if (mprotect(scratch, FW_SCRATCH_BYTES, PROT_READ | PROT_WRITE)) return NULL;
    opened_scratches++;
  }
  held.scratches++;
  return scratch;
}

// Only as far as it has been used. What the library has left there is the caller's to free.
static void wipe(uint8_t *scratch) {
  static const uint8_t zeros[WIPING_STEP];
  for (void **word = (void **)scratch; __lsan_ignore_object && word < (void **)scratch + 16; word++)
    if (*word) __lsan_ignore_object(*word);
  for (uint8_t *at = scratch; at < scratch + FW_SCRATCH_BYTES; at += WIPING_STEP) {
    if (!memcmp(at, zeros, WIPING_STEP)) break;
    memset(at, 0, WIPING_STEP);
  }
}

static const char *path_of(const struct resource *resource) {
  static char path[FW_MAX_PATH_BYTES];
  const char *folder = getenv("TMPDIR");
  snprintf(path, sizeof path, "%s/fairwing-%d-%d", folder ? folder : "/tmp", getpid(),
           (int)(resource - resources));
  return path;
}

// A library may look at where a path leads, or put another file beside it.
static int open_file(struct resource *resource) {
  if (!resource->is_named) return (int)syscall(SYS_memfd_create, "input", 0);
  return open(path_of(resource), O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600);
}

static bool make_file(const struct fw_slot *slot, struct fw_argument *argument) {
  struct resource *resource = new_resource();
  struct stat status;
  if (!resource) return false;
  resource->is_named = slot->role == FW_AS_PATH;
  const int descriptor = open_file(resource);
  if (descriptor <= 0 || fstat(descriptor, &status)) return false;
  resource->descriptor = descriptor, resource->file = status.st_ino;
  if (pwrite(descriptor, argument->pointer, argument->number, 0) < 0) return false;
  argument->number = (uint64_t)descriptor;
  if (slot->role == FW_AS_STREAM) {
    argument->pointer = resource->stream = fdopen(descriptor, "r+b");
    resource->block = fw_block_around(resource->stream);
  } else if (resource->is_named) {
    const char *path = path_of(resource);
    if ((argument->pointer = new_block(strlen(path) + 1, false))) strcpy(argument->pointer, path);
  }
  return argument->pointer;
}

static bool make_contents(const uint8_t *input, const struct fw_slot *slot, struct fw_span span,
                          struct fw_argument *argument) {
  const size_t most = slot->role == FW_AS_PADDED ? FW_SCRATCH_BYTES / 2 : slot->mask * slot->size;
  const size_t count = unescape(input, span, NULL, most) / slot->size, size = count * slot->size;
  if (!size && (slot->traits & FW_MAY_BE_NULL)) return true;
  const size_t end = slot->traits & FW_ENDS_IN_NUL ? slot->size : 0;
  uint8_t *block = slot->role == FW_AS_PADDED ? new_scratch() : new_block(size + end, false);
  if (!block) return false;
  unescape(input, span, block, size);
  memset(block + size, 0, end);
  *argument = (struct fw_argument){block, count};
  if (slot->role == FW_AS_SUPPLY) supply.next = block, supply.left = size;
  const bool is_file = slot->role >= FW_AS_PATH && slot->role <= FW_AS_DESCRIPTOR;
  return !is_file || make_file(slot, argument);
}

bool fw_make_buffers(const uint8_t *input, const struct fw_function *function,
                     const struct fw_span *spans, struct fw_argument *arguments) {
  for (uint32_t i = 0; i < function->slot_count; i++) {
    const struct fw_slot *slot = &fw_slots_of(&__fairwing_api, function)[i];
    void **pointer = &arguments[i].pointer;
    if (fw_has_contents(slot)) {
      if (!make_contents(input, slot, spans[i], &arguments[i])) return false;
    } else if (slot->role == FW_AS_ROOM || slot->role == FW_AS_STRUCT) {
      const size_t count = slot->role == FW_AS_ROOM ? arguments[i].number : 1;
      if (!(*pointer = new_block(count * slot->size, true))) return false;
    } else if (slot->role == FW_AS_SCRATCH || slot->role == FW_AS_MADE) {
      if (slot->traits & FW_MAY_BE_NULL) {
        if (arguments[i].number % 2 && !(*pointer = new_scratch())) return false;
        continue;
      }
      if (!(*pointer = new_scratch())) return false;
      memcpy(*pointer, input + spans[i].start, spans[i].end - spans[i].start);
    }
  }
  return true;
}

size_t __fairwing_supply(void *to, size_t most) {
  const size_t size = MIN(most, supply.left);
  if (size) memcpy(to, supply.next, size);
  supply.next += size, supply.left -= size;
  return size;
}

struct fw_holdings fw_holdings(void) { return held; }

static void release(struct resource *resource) {
  struct stat status;
  const bool is_there = resource->block == FW_NO_BLOCK || fw_block_is_live(resource->block);
  if (resource->memory && is_there) free(resource->memory);
  const bool is_open = resource->descriptor && !fstat(resource->descriptor, &status) &&
                       status.st_ino == resource->file;
  if (resource->stream && is_there && is_open)
    fclose(resource->stream);
  else if (is_open)
    close(resource->descriptor);
  if (resource->is_named) unlink(path_of(resource));
  *resource = (struct resource){0};
}

void fw_release_since(struct fw_holdings earlier) {
  while (held.scratches > earlier.scratches)
    wipe(scratches + (size_t)--held.scratches * SCRATCH_STRIDE + FW_SCRATCH_BYTES);
  while (held.resources > earlier.resources) release(&resources[--held.resources]);
  if (!held.resources) supply.left = 0;
}
