#include "encodings.h"
#include <stdio.h>
#include <stdlib.h>

enum { MAX_NUMBER_BYTES = 40, MAX_NUMBERS_READ = 64, MAX_SCANNED_BYTES = 4096 };

static uint32_t bytes_needed(uint64_t value, uint32_t width) {
  int64_t extended = fw_sign_extend(value, width);
  uint64_t magnitude = extended < 0 ? MIN(value, ~(uint64_t)extended << 1) : value;
  return (uint32_t)(71 - __builtin_clzll(magnitude | 1)) / 8;
}

static bool as_bytes(uint64_t seen, uint64_t wanted, uint32_t size, bool big_endian,
                     struct fw_operands *out) {
  out->seen_size = out->wanted_size = (uint8_t)size;
  fw_store_integer(out->seen, seen, size, big_endian);
  fw_store_integer(out->wanted, wanted, size, big_endian);
  return size > big_endian;
}

static uint8_t format_hexadecimal(uint8_t *text, uint64_t value) {
  uint8_t size = (uint8_t)((67 - __builtin_clzll(value | 1)) / 4);
  for (uint32_t at = size; at; value /= 16) text[--at] = (uint8_t)"0123456789abcdef"[value % 16];
  return size;
}

static bool encode_integers(uint64_t seen, uint64_t wanted, uint32_t width,
                            enum fw_encoding encoding, struct fw_operands *out) {
  uint32_t size = MAX(bytes_needed(seen, width), bytes_needed(wanted, width));
  switch (encoding) {
  case FW_LITTLE_ENDIAN:
  case FW_BIG_ENDIAN:
    return as_bytes(seen, wanted, size, encoding == FW_BIG_ENDIAN, out);
  case FW_DECIMAL:
    out->seen_size = (uint8_t)fw_format_decimal(out->seen, fw_sign_extend(seen, width));
    out->wanted_size = (uint8_t)fw_format_decimal(out->wanted, fw_sign_extend(wanted, width));
    return width > 8;
  case FW_HEXADECIMAL: // random digits find a short one, and it would match all over an input
    out->seen_size = format_hexadecimal(out->seen, seen);
    out->wanted_size = format_hexadecimal(out->wanted, wanted);
    return size > 2 || (size == 2 && seen > UINT8_MAX);
  case FW_APPENDED:
    return !seen && size == 1 && as_bytes(seen, wanted, 1, false, out);
  default:
    return false;
  }
}

union real {
  uint64_t bits;
  uint32_t single_bits;
  double value;
  float single;
};

static double real_from(uint64_t bits, uint32_t width) {
  union real real = {.bits = bits};
  return width == 32 ? real.single : real.value;
}

static bool is_in_number(uint8_t byte) {
  return (byte >= '0' && byte <= '9') || byte == '.' || byte == '-' || byte == '+' ||
         (byte | 0x20) == 'e';
}

// A real has many spellings, so the input's own is found by reading its numbers.
static bool find_spelling(const struct fw_mutant *mutant, double seen, uint32_t width,
                          struct fw_operands *out) {
  uint32_t at = mutant->size > MAX_SCANNED_BYTES ? fw_draw_position(mutant, mutant->size) : 0;
  uint32_t end = MIN(mutant->size, at + MAX_SCANNED_BYTES);
  for (uint32_t left = MAX_NUMBERS_READ; left && at < end; at++) {
    if (!is_in_number(mutant->bytes[at]) || (mutant->bytes[at] | 0x20) == 'e') continue;
    char *text = (char *)out->seen, *after;
    uint32_t size = 0;
    for (; size < MAX_NUMBER_BYTES && at + size < end && is_in_number(mutant->bytes[at + size]);
         size++)
      text[size] = (char)mutant->bytes[at + size];
    text[size] = 0;
    double value = strtod(text, &after);
    out->seen_size = (uint8_t)(after - text);
    if (out->seen_size && (width == 32 ? (float)value : value) == seen) return true;
    at += MAX(out->seen_size, 1) - 1u, left--;
  }
  return false;
}

// Neighbouring bit patterns are neighbouring reals, so a nudge works as it does for an integer.
static bool encode_reals(const struct fw_mutant *mutant, uint64_t seen, uint64_t wanted,
                         uint32_t width, enum fw_encoding encoding, int nudge,
                         struct fw_operands *out) {
  double seen_value = real_from(seen, width);
  switch (encoding) {
  case FW_LITTLE_ENDIAN:
  case FW_BIG_ENDIAN:
    return as_bytes(seen, wanted + (uint64_t)nudge, width / 8, encoding == FW_BIG_ENDIAN, out);
  case FW_DECIMAL:
    if (!find_spelling(mutant, seen_value, width, out)) return false;
    out->wanted_size = (uint8_t)snprintf((char *)out->wanted, sizeof out->wanted, "%.17g",
                                         real_from(wanted + (uint64_t)nudge, width));
    return true;
  case FW_SINGLE_LITTLE_ENDIAN:
  case FW_SINGLE_BIG_ENDIAN: {
    union real narrow_seen = {.single = (float)seen_value};
    union real narrow_wanted = {.single = (float)real_from(wanted, width)};
    return width == 64 && narrow_seen.single == seen_value &&
           as_bytes(narrow_seen.single_bits, narrow_wanted.single_bits + (uint32_t)nudge, 4,
                    encoding == FW_SINGLE_BIG_ENDIAN, out);
  }
  default:
    return false;
  }
}

bool fw_encode(const struct fw_mutant *mutant, const struct fw_operands *pair,
               enum fw_encoding encoding, int nudge, struct fw_operands *out) {
  if (!pair->shape) {
    bool saw_nothing = !pair->seen_size || (pair->seen_size == 1 && !pair->seen[0]);
    if (encoding != FW_LITTLE_ENDIAN && !(encoding == FW_APPENDED && saw_nothing)) return false;
    *out = *pair;
    return true;
  }
  uint32_t width = pair->shape & FW_WIDTH_MASK;
  uint64_t seen = fw_operand(pair->seen), wanted = fw_operand(pair->wanted);
  out->overwrites = false;
  return pair->shape & FW_REAL
             ? encode_reals(mutant, seen, wanted, width, encoding, nudge, out)
             : encode_integers(seen, wanted + (uint64_t)nudge, width, encoding, out);
}
