// Mutations of bits, integers and blocks, after AFL's havoc and splice stages.
#include "havoc.h"
#include "calls.h"
#include "operands.h"
#include "pieces.h"
#include "text.h"

// Mostly short, since short changes keep an input valid; now and then as long as there is room.
static uint32_t block_size(uint32_t limit) {
  static const uint32_t tops[16] = {2, 2, 4, 4, 4, 8, 8, 8, 8, 16, 16, 16, 32, 32, 128, 1024};
  uint32_t top = fw_one_in(256) ? limit : tops[fw_below(16)];
  return limit ? 1 + fw_below(MIN(top, limit)) : 0;
}

static uint32_t integer_size(const struct fw_mutant *mutant) {
  static const uint8_t sizes[8] = {1, 1, 1, 2, 2, 4, 4, 8};
  uint32_t size = sizes[fw_below(8)];
  return size <= mutant->size ? size : 1;
}

static uint8_t *sample_bytes(struct fw_mutant *mutant, uint32_t size) {
  uint32_t position;
  return fw_pick(mutant, size, FW_MAY_OVERWRITE, &position) ? fw_touch(mutant, position, size)
                                                            : NULL;
}

static bool flip_bit(struct fw_mutant *mutant) {
  uint8_t *byte = sample_bytes(mutant, 1);
  if (byte) *byte ^= (uint8_t)(1 << fw_below(8));
  return byte;
}

static bool random_byte(struct fw_mutant *mutant) {
  uint8_t *byte = sample_bytes(mutant, 1);
  if (byte) *byte ^= (uint8_t)(1 + fw_below(255));
  return byte;
}

// Small numbers, the neighbours of powers of two and their negatives, and likely lengths.
static bool interesting_integer(struct fw_mutant *mutant) {
  uint32_t size = integer_size(mutant);
  uint8_t *bytes = sample_bytes(mutant, size);
  if (!bytes) return false;
  uint64_t value;
  switch (fw_below(8)) {
  case 0:
    value = 0;
    break;
  case 1:
  case 2:
    value = (uint64_t)fw_below(18) - 1;
    break;
  case 3:
    value = fw_one_in(2) ? mutant->size - mutant->changed_end : fw_below(mutant->size + 1);
    break;
  case 4:
    value = ((uint64_t)1 << (8 * size - 1)) - fw_below(2);
    break;
  default:
    value = ((uint64_t)1 << fw_below(8 * size)) + fw_below(3) - 1;
    if (fw_one_in(4)) value = -value;
  }
  fw_store_integer(bytes, value, size, fw_one_in(2));
  return true;
}

static bool add_integer(struct fw_mutant *mutant) {
  uint32_t size = integer_size(mutant);
  uint8_t *bytes = sample_bytes(mutant, size);
  if (!bytes) return false;
  bool big_endian = fw_one_in(2);
  uint64_t step = 1 + fw_below(fw_one_in(2) ? 4 : 35);
  uint64_t value = fw_load_integer(bytes, size, big_endian) + (fw_one_in(2) ? step : -step);
  fw_store_integer(bytes, value, size, big_endian);
  return true;
}

static bool delete_block(struct fw_mutant *mutant) {
  uint32_t size = block_size(mutant->size), position;
  if (!fw_pick_span(mutant, &size, FW_MAY_DELETE, &position)) return false;
  fw_remove(mutant, position, size);
  return true;
}

// Repeats a block in place, which is how lists grow and nesting deepens, or copies it elsewhere.
static bool clone_block(struct fw_mutant *mutant) {
  uint32_t size = block_size(MIN(mutant->size, fw_room(mutant))), to;
  if (!size || !fw_pick(mutant, 1, FW_MAY_INSERT, &to)) return false;
  bool in_place = to >= size && fw_one_in(2);
  uint32_t from = in_place ? to - size : fw_below(mutant->size - size + 1);
  uint32_t copies = in_place && fw_one_in(8) ? block_size(fw_room(mutant) / size) : 1;
  uint8_t *gap = fw_open_gap(mutant, to, size * copies);
  uint32_t before_gap = from < to ? MIN(size, to - from) : 0;
  memcpy(gap, mutant->bytes + from, before_gap);
  memcpy(gap + before_gap, mutant->bytes + from + before_gap + size * copies, size - before_gap);
  for (uint32_t copy = 1; copy < copies; copy++) memcpy(gap + copy * size, gap, size);
  return true;
}

static bool copy_block(struct fw_mutant *mutant) {
  uint32_t size = block_size(mutant->size / 2), to;
  if (!fw_pick_span(mutant, &size, FW_MAY_OVERWRITE, &to)) return false;
  memmove(fw_touch(mutant, to, size), mutant->bytes + fw_below(mutant->size - size + 1), size);
  return true;
}

static uint8_t filler(const struct fw_mutant *mutant) {
  if (fw_one_in(4)) return 0;
  return mutant->size && fw_one_in(2) ? mutant->bytes[fw_below(mutant->size)]
                                      : (uint8_t)fw_random();
}

static bool insert_run(struct fw_mutant *mutant) {
  uint32_t size = block_size(fw_room(mutant)), position;
  if (!size || !fw_pick(mutant, 1, FW_MAY_INSERT, &position)) return false;
  uint8_t byte = filler(mutant);
  memset(fw_open_gap(mutant, position, size), byte, size);
  return true;
}

static bool fill_block(struct fw_mutant *mutant) {
  uint32_t size = block_size(mutant->size), position;
  if (!fw_pick_span(mutant, &size, FW_MAY_OVERWRITE, &position)) return false;
  memset(fw_touch(mutant, position, size), filler(mutant), size);
  return true;
}

static bool insert_byte(struct fw_mutant *mutant) {
  uint64_t random = fw_random();
  return fw_insert_anywhere(mutant, (const uint8_t *)&random, fw_one_in(4) ? 1 + fw_below(8) : 1);
}

static struct fw_slice donor_slice(uint32_t limit) {
  struct fw_slice donor = fw_random_donor();
  uint32_t size = block_size(MIN(donor.size, limit));
  return (struct fw_slice){donor.bytes + fw_below(donor.size - size + 1), size};
}

static bool insert_slice(struct fw_mutant *mutant) {
  struct fw_slice slice = donor_slice(fw_room(mutant));
  return fw_insert_anywhere(mutant, slice.bytes, slice.size);
}

// Half the time from the same offset, where a format with a fixed layout has the same field.
static bool write_slice(struct fw_mutant *mutant) {
  struct fw_slice donor = fw_random_donor();
  uint32_t size = block_size(donor.size), to;
  if (!fw_pick_span(mutant, &size, FW_MAY_OVERWRITE, &to)) return false;
  uint32_t from = to + size <= donor.size && fw_one_in(2) ? to : fw_below(donor.size - size + 1);
  memcpy(fw_touch(mutant, to, size), donor.bytes + from, size);
  return true;
}

// This input's head and another's tail; or the whole of the other after this one.
static bool splice_tail(struct fw_mutant *mutant) {
  struct fw_slice donor = fw_random_donor();
  uint32_t cut = mutant->size, from = 0;
  if (!fw_one_in(4)) {
    cut = fw_draw_position(mutant, mutant->size);
    from = cut < donor.size && fw_one_in(2) ? cut : fw_below(donor.size);
  }
  uint32_t size = MIN(donor.size - from, mutant->size - cut + fw_room(mutant));
  return size && fw_replace(mutant, cut, mutant->size - cut, donor.bytes + from, size);
}

// Makes an integer equal to one of its neighbours, as a difference of zero needs.
static bool copy_field(struct fw_mutant *mutant) {
  uint32_t size = 1u << fw_below(4), to, distance = size * (1 + fw_below(6));
  if (!fw_pick(mutant, size, FW_MAY_OVERWRITE, &to)) return false;
  uint32_t from = fw_one_in(2) ? to + distance : to - distance;
  if (from > mutant->size - size) return false;
  memcpy(fw_touch(mutant, to, size), mutant->bytes + from, size);
  return true;
}

// From one length to the next, or from one span's end to the next, lies exactly one record.
static bool repeat_record(struct fw_mutant *mutant) {
  const struct fw_lengths *lengths = mutant->lengths;
  if (!lengths || lengths->count < 2) return false;
  const struct fw_length *first = &lengths->items[fw_below(lengths->count)], *next = NULL;
  for (const struct fw_length *each = lengths->items; each < lengths->items + lengths->count;
       each++)
    if (each->at >= first->end && (!next || each->at < next->at)) next = each;
  if (!next || !first->start || !next->start || next->end < next->at) return false;
  bool by_ends = fw_one_in(2);
  uint32_t from = by_ends ? first->end : first->at, size = (by_ends ? next->end : next->at) - from;
  if (fw_one_in(3)) return fw_replace(mutant, from, size, NULL, 0);
  // Before it, or before any other record.
  const struct fw_length *other = fw_one_in(2) ? first : &lengths->items[fw_below(lengths->count)];
  uint32_t to = by_ends ? other->end : other->at;
  if ((to > from && to < from + size) || size > fw_room(mutant) ||
      !fw_allows(mutant, to, 1, FW_MAY_INSERT))
    return false;
  uint8_t *gap = fw_open_gap(mutant, to, size);
  memcpy(gap, mutant->bytes + from + (to <= from ? size : 0), size);
  return true;
}

// The lengths around the cut stay true, or else all of them stay as they were.
static bool truncate_input(struct fw_mutant *mutant) {
  uint32_t end;
  if (!fw_pick(mutant, 1, FW_MAY_DELETE, &end)) return false;
  if (mutant->lengths && fw_one_in(4)) mutant->lengths->count = 0;
  return fw_replace(mutant, end, mutant->size - end, NULL, 0);
}

// A missing check is set off by making a proved length false, or too small for its record.
static bool break_length(struct fw_mutant *mutant) {
  if (!mutant->lengths || !mutant->lengths->count) return false;
  const struct fw_length length = mutant->lengths->items[fw_below(mutant->lengths->count)];
  if (!fw_allows(mutant, length.at, length.width, FW_MAY_OVERWRITE)) return false;
  const uint32_t step = 1 + fw_below(fw_one_in(2) ? 2 : 16);
  const uint32_t to_the_end = length.value + mutant->size - length.end;
  const uint32_t values[] = {step - 1,
                             step - 1,
                             length.value - step,
                             length.value + step,
                             to_the_end + step,
                             to_the_end - step + 1,
                             -step,
                             1u << fw_below(8 * length.width)};
  fw_store_integer(fw_touch(mutant, length.at, length.width), values[fw_below(COUNT_OF(values))],
                   length.width, length.is_big_endian);
  return true;
}

// Just out of a small range, in a byte or in either half of one.
static bool boundary_byte(struct fw_mutant *mutant) {
  uint8_t *byte = sample_bytes(mutant, 1);
  if (!byte) return false;
  const uint8_t small = (uint8_t)fw_below(16), power = (uint8_t)(1 << fw_below(8));
  const uint8_t values[] = {0,
                            0xff,
                            small,
                            power,
                            power + 1,
                            *byte + 1,
                            *byte - 1,
                            (uint8_t)(*byte * 2),
                            (*byte & 0xf0) | small,
                            (uint8_t)((*byte & 0x0f) | small << 4)};
  *byte = values[fw_below(COUNT_OF(values))];
  return true;
}

static bool (*const mutations[FW_MUTATIONS])(struct fw_mutant *) = {
    [FW_FLIP_BIT] = flip_bit,
    [FW_RANDOM_BYTE] = random_byte,
    [FW_INTERESTING_INTEGER] = interesting_integer,
    [FW_ADD_INTEGER] = add_integer,
    [FW_DELETE_BLOCK] = delete_block,
    [FW_CLONE_BLOCK] = clone_block,
    [FW_COPY_BLOCK] = copy_block,
    [FW_INSERT_RUN] = insert_run,
    [FW_FILL_BLOCK] = fill_block,
    [FW_INSERT_BYTE] = insert_byte,
    [FW_INSERT_PRINTABLE] = fw_insert_printable,
    [FW_WRITE_PRINTABLE] = fw_write_printable,
    [FW_INSERT_TOKEN] = fw_insert_token,
    [FW_WRITE_TOKEN] = fw_write_token,
    [FW_INSERT_WORD] = fw_insert_word,
    [FW_REPLACE_WORD] = fw_replace_word,
    [FW_DELETE_WORDS] = fw_delete_words,
    [FW_CHANGE_NUMBER] = fw_change_number,
    [FW_INSERT_SLICE] = insert_slice,
    [FW_WRITE_SLICE] = write_slice,
    [FW_INSERT_PHRASE] = fw_insert_phrase,
    [FW_REPLACE_PHRASE] = fw_replace_phrase,
    [FW_SPLICE] = splice_tail,
    [FW_GRAFT] = fw_graft,
    [FW_REPLACE_OPERAND] = fw_replace_operand,
    [FW_COPY_FIELD] = copy_field,
    [FW_REPEAT_RECORD] = repeat_record,
    [FW_TRUNCATE] = truncate_input,
    [FW_BREAK_LENGTH] = break_length,
    [FW_BOUNDARY_BYTE] = boundary_byte,
    [FW_INSERT_CALL] = fw_insert_call,
    [FW_DELETE_CALL] = fw_delete_call,
    [FW_COPY_CALLS] = fw_copy_calls,
    [FW_CHANGE_ARGUMENT] = fw_change_argument,
};

enum { MAX_ATTEMPTS = 256 };

static uint8_t choices[FW_CHOICES];
static uint32_t failures[FW_MUTATIONS];

void fw_begin_mutating(void) {
  memcpy(choices, fw_shared->request.mutation_choices, sizeof choices);
  memset(failures, 0, sizeof failures);
  fw_protect_calls();
}

uint32_t fw_mutate(struct fw_mutant *mutant) {
  for (uint32_t attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    uint8_t *choice = &choices[fw_below(FW_CHOICES)], mutation = *choice;
    if (mutations[mutation](mutant)) {
      failures[mutation] = 0;
      return 1 + mutation;
    }
    if (++failures[mutation] > fw_shared->tuning.hopeless_failures)
      *choice = choices[fw_below(FW_CHOICES)];
  }
  return 0;
}
