#include "text.h"
#include "../coverage/operand_log.h"
#include "backoff.h"
#include "calls.h"

enum {
  MAX_WORD_BYTES = 32,    // a longer run of letters is split, so that no walk is long
  GRAFT_DONORS = 8,       // searched for an anchor before giving up
  MAX_PHRASE_BYTES = 512, // also holds any token
};

static inline bool is_digit(uint8_t byte) { return byte >= '0' && byte <= '9'; }

static inline bool is_word(uint8_t byte) {
  return (uint8_t)((byte | 0x20) - 'a') < 26 || is_digit(byte) || byte == '_' || byte >= 0x80;
}

static uint32_t word_start(const uint8_t *bytes, uint32_t size, uint32_t at) {
  if (at >= size || !is_word(bytes[at])) return at;
  for (uint32_t left = MAX_WORD_BYTES; left && at && is_word(bytes[at - 1]); left--) at--;
  return at;
}

// Skips `count` units, each a word or one other byte, with the blanks before it.
static uint32_t skip_units(const uint8_t *bytes, uint32_t size, uint32_t at, uint32_t count) {
  for (; count && at < size; count--) {
    uint32_t end = MIN(size, at + MAX_WORD_BYTES);
    while (at + 1 < end && bytes[at] == ' ') at++;
    if (is_word(bytes[at++]))
      while (at < end && is_word(bytes[at])) at++;
  }
  return at;
}

static uint32_t unit_count(void) {
  static const uint8_t counts[8] = {1, 1, 1, 2, 2, 3, 4, 6};
  return fw_one_in(8) ? 1 + fw_below(24) : counts[fw_below(8)];
}

// Punctuation and digits carry the syntax of text, so they get half of the draws.
static uint8_t printable(void) {
  static const char syntax[] = "  \n\t\r!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~0119";
  return fw_one_in(2) ? (uint8_t)syntax[fw_below(sizeof syntax - 1)]
                      : (uint8_t)(' ' + fw_below(95));
}

bool fw_insert_printable(struct fw_mutant *mutant) {
  uint8_t bytes[3] = {printable()};
  uint32_t size = fw_one_in(4) ? 2 + fw_below(2) : 1;
  for (uint32_t i = 1; i < size; i++) bytes[i] = printable();
  return fw_insert_anywhere(mutant, bytes, size);
}

bool fw_write_printable(struct fw_mutant *mutant) {
  uint8_t byte = printable();
  return fw_write_anywhere(mutant, &byte, 1);
}

// From the dictionary, or from the constant strings that the parent itself made the target read.
static struct fw_slice random_token(void) {
  struct fw_slice token = {NULL, 0};
  if (fw_one_in(fw_shared->tuning.logged_string_odds) || !fw_shared->tokens.count)
    token.size = fw_logged_string(&token.bytes);
  if (!token.size) token = fw_random_piece(&fw_shared->tokens);
  token.size =
      token.size && fw_may_use(token.bytes, token.size) ? MIN(token.size, MAX_PHRASE_BYTES) : 0;
  return token;
}

// Whole units of another entry, or of this one. `buffer` holds the copy.
static struct fw_slice random_phrase(const struct fw_mutant *mutant, uint32_t units,
                                     uint8_t *buffer) {
  struct fw_slice donor =
      fw_one_in(4) ? (struct fw_slice){mutant->bytes, mutant->size} : fw_random_donor();
  uint32_t start = word_start(donor.bytes, donor.size, fw_below(donor.size));
  uint32_t size = MIN(skip_units(donor.bytes, donor.size, start, units) - start, MAX_PHRASE_BYTES);
  return (struct fw_slice){memcpy(buffer, donor.bytes + start, size), size};
}

// Puts `text` in place of `units` units, with a blank wherever two words would otherwise fuse.
static bool put_at_boundary(struct fw_mutant *mutant, uint32_t units, struct fw_slice text) {
  uint32_t at;
  if (!text.size || !fw_pick(mutant, 1, units ? FW_MAY_OVERWRITE : FW_MAY_INSERT, &at))
    return false;
  at = word_start(mutant->bytes, mutant->size, at);
  uint32_t end = skip_units(mutant->bytes, mutant->size, at, units), size = 0;
  uint8_t padded[MAX_PHRASE_BYTES + 2];
  if (at && is_word(mutant->bytes[at - 1]) && is_word(text.bytes[0])) padded[size++] = ' ';
  for (uint32_t i = 0; i < text.size; i++) padded[size++] = text.bytes[i];
  if (end < mutant->size && is_word(mutant->bytes[end]) && is_word(padded[size - 1]))
    padded[size++] = ' ';
  return fw_replace(mutant, at, end - at, padded, size);
}

bool fw_insert_token(struct fw_mutant *mutant) {
  struct fw_slice token = random_token();
  return fw_insert_anywhere(mutant, token.bytes, token.size);
}

bool fw_write_token(struct fw_mutant *mutant) {
  struct fw_slice token = random_token();
  return fw_write_anywhere(mutant, token.bytes, token.size);
}

bool fw_insert_word(struct fw_mutant *mutant) { return put_at_boundary(mutant, 0, random_token()); }

bool fw_replace_word(struct fw_mutant *mutant) {
  return put_at_boundary(mutant, 1, random_token());
}

bool fw_insert_phrase(struct fw_mutant *mutant) {
  uint8_t buffer[MAX_PHRASE_BYTES];
  return put_at_boundary(mutant, 0, random_phrase(mutant, unit_count(), buffer));
}

bool fw_replace_phrase(struct fw_mutant *mutant) {
  uint8_t buffer[MAX_PHRASE_BYTES];
  struct fw_slice phrase = random_phrase(mutant, unit_count(), buffer);
  return put_at_boundary(mutant, fw_one_in(2) ? 1 : unit_count(), phrase);
}

// Just past the next occurrence of `anchor` at or after `from`; 0 if there is none nearby.
static uint32_t after_next(struct fw_slice text, uint32_t from, struct fw_slice anchor) {
  uint32_t end = MIN(text.size, from + MAX_PHRASE_BYTES);
  for (uint32_t at = from; at + anchor.size <= end; at++) {
    const uint8_t *first = memchr(text.bytes + at, *anchor.bytes, end - anchor.size + 1 - at);
    if (!first) break;
    at = (uint32_t)(first - text.bytes);
    uint32_t same = 1;
    while (same < anchor.size && text.bytes[at + same] == anchor.bytes[same]) same++;
    if (same == anchor.size) return at + same;
  }
  return 0;
}

// The end of what starts at `at`: the first closing bracket or separator at its own depth.
static uint32_t item_end(struct fw_slice text, uint32_t at, bool stops_at_separator) {
  uint32_t end = MIN(text.size, at + MAX_PHRASE_BYTES);
  for (int depth = 0; at < end; at++) {
    uint8_t byte = text.bytes[at];
    depth +=
        (byte == '(' || byte == '[' || byte == '{') - (byte == ')' || byte == ']' || byte == '}');
    if (depth < 0 || (!depth && stops_at_separator && (byte == ',' || byte == ';'))) break;
  }
  return at;
}

// Finds a unit of this input in another entry, and takes what follows it there. What may follow a
// keyword, a tag or a bracket in one input may usually follow it in another.
bool fw_graft(struct fw_mutant *mutant) {
  struct fw_slice own = {mutant->bytes, mutant->size}, donor;
  if (!mutant->size || !fw_shared->donors.count) return false;
  uint32_t start = word_start(own.bytes, own.size, fw_draw_position(mutant, own.size - 1));
  uint32_t at = skip_units(own.bytes, own.size, start, 1), from = 0;
  struct fw_slice anchor = {own.bytes + start, at - start};
  for (int donors = 0; donors < GRAFT_DONORS && !from; donors++) {
    donor = fw_random_donor();
    uint32_t skipped = fw_below(donor.size);
    if (!(from = after_next(donor, skipped, anchor)) && skipped)
      from = after_next(donor, 0, anchor);
  }
  if (!from) return false;

  uint32_t end = at, to;
  switch (fw_below(5)) {
  case 0: // one more element of a list
    if (!(to = after_next(donor, from, anchor)))
      to = skip_units(donor.bytes, donor.size, from, unit_count());
    break;
  case 1:
    end = skip_units(own.bytes, own.size, at, unit_count());
    to = skip_units(donor.bytes, donor.size, from, unit_count());
    break;
  case 2:
    end = own.size, to = donor.size;
    break;
  default: {
    bool stops_at_separator = fw_one_in(2);
    end = item_end(own, at, stops_at_separator), to = item_end(donor, from, stops_at_separator);
  }
  }
  return fw_replace(mutant, at, end - at, donor.bytes + from, to - from);
}

bool fw_delete_words(struct fw_mutant *mutant) {
  uint32_t at;
  if (!fw_pick(mutant, 1, FW_MAY_DELETE, &at)) return false;
  at = word_start(mutant->bytes, mutant->size, at);
  return fw_replace(mutant, at, skip_units(mutant->bytes, mutant->size, at, unit_count()) - at,
                    NULL, 0);
}

// Rewrites the next run of digits, or inserts a number if there is none nearby.
bool fw_change_number(struct fw_mutant *mutant) {
  uint32_t first = fw_draw_position(mutant, mutant->size), start = first;
  uint32_t horizon = MIN(mutant->size, first + 2 * MAX_WORD_BYTES);
  while (start < horizon && !is_digit(mutant->bytes[start])) start++;
  if (start == horizon) start = first;
  uint32_t end = start;
  uint64_t value = 0;
  while (end < horizon && is_digit(mutant->bytes[end]))
    value = 10 * value + mutant->bytes[end++] - '0';
  switch (fw_below(4)) {
  case 0:
    value += (uint64_t)fw_below(9) - 4;
    break;
  case 1:
    value = ((uint64_t)1 << fw_below(64)) + fw_below(3) - 1;
    break;
  case 2:
    value = fw_random() >> fw_below(64);
    break;
  default:
    value = fw_below(fw_one_in(2) ? 16 : 256);
  }
  uint8_t text[FW_MAX_DECIMAL_BYTES];
  uint32_t size = fw_format_decimal(text, (int64_t)(fw_one_in(16) ? -value : value));
  return fw_replace(mutant, start, end - start, text, size);
}
