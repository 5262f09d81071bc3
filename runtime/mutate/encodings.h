// The ways in which the two operands of a comparison may be written in an input.
#pragma once
#include "../coverage/operand_log.h"
#include "mutant.h"

enum fw_encoding {
  FW_LITTLE_ENDIAN, // as few bytes as hold both values; byte strings have only this encoding
  FW_BIG_ENDIAN,
  FW_DECIMAL,
  FW_HEXADECIMAL,
  FW_SINGLE_LITTLE_ENDIAN, // a float that was widened before it was compared
  FW_SINGLE_BIG_ENDIAN,
  FW_INPUT_LENGTH, // what was seen is the input's size; this and the next have no place in it
  FW_APPENDED,     // what was seen is the terminator after the input
  FW_DIFFERENCE,   // what was seen is a number of the input, plus or minus something
  FW_ENCODINGS
};

// Writes a pair as byte strings, with `nudge` steps added to what was wanted. False if this
// encoding does not apply or would repeat another.
bool fw_encode(const struct fw_mutant *mutant, const struct fw_operands *pair,
               enum fw_encoding encoding, int nudge, struct fw_operands *out);

static inline uint64_t fw_operand(const uint8_t *bytes) {
  uint64_t value;
  memcpy(&value, bytes, sizeof value);
  return value;
}
