// Twenty gates, each a few comparisons on decoded fields. -DGATE=NAME chooses one, and the harness
// aborts on an input that passes it. A model wrote them after the search was last tuned.

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define APART static __attribute__((noinline))
#define GATE_OF(name) APART bool name(const uint8_t *data, size_t size)

APART uint64_t big(const uint8_t *at, int width) {
  uint64_t value = 0;
  while (width--) value = value << 8 | *at++;
  return value;
}

APART uint64_t little(const uint8_t *at, int width) {
  uint64_t value = 0;
  while (width--) value = value << 8 | at[width];
  return value;
}

APART bool is_between(double value, double low, double high) { return value > low && value < high; }
APART bool are_equal(uint64_t a, uint64_t b) { return a == b; }

GATE_OF(scaled_24_bits) {
  return size > 9 && is_between(big(data + 5, 3) * 0.0625 - 4096, 7311.1, 7311.2);
}

GATE_OF(three_ranges_in_one_helper) {
  for (size_t at = 0; at < 3; at++)
    if (size < 4 * at + 4 ||
        !is_between((int32_t)big(data + 4 * at, 4) / 1e4, -77.7 + 90 * at, -77.699 + 90 * at))
      return false;
  return true;
}

GATE_OF(square_root) {
  return size >= 6 && is_between(sqrt((double)little(data + 1, 5)), 654321.5, 654321.501);
}

GATE_OF(quotient) { return size >= 8 && big(data, 8) / 86400 == 0x1234567890; }

GATE_OF(varint) {
  uint64_t value = 0;
  for (size_t at = 0; at < size && at < 9; at++) {
    value |= (uint64_t)(data[at] & 0x7f) << 7 * at;
    if (data[at] < 0x80) break;
  }
  return value == 0x2f3a5c7e91;
}

GATE_OF(zigzag) {
  if (size < 8) return false;
  uint64_t coded = big(data, 8);
  return (int64_t)(coded >> 1 ^ -(coded & 1)) == -987654321012345;
}

GATE_OF(binary_coded_decimal) {
  uint64_t value = 0;
  for (size_t at = 0; at < size && at < 5; at++)
    value = value * 100 + (data[at] >> 4) * 10 + (data[at] & 15);
  return value == 2029113058;
}

GATE_OF(seven_bit_bytes) {
  uint32_t value = 0;
  for (size_t at = 2; at < size && at < 6; at++) value = value << 7 | (data[at] & 0x7f);
  return value + 10 == 0x0badf00d;
}

GATE_OF(middle_endian) {
  return size >= 8 && are_equal(little(data, 2) << 48 | little(data + 2, 2) << 32 |
                                    little(data + 6, 2) << 16 | little(data + 4, 2),
                                0xa1b2c3d4e5f60718);
}

GATE_OF(unaligned_bit_fields) {
  if (size < 8) return false;
  uint64_t word = big(data, 8);
  return (word >> 44) == 96001 && (word >> 5 & 0x7ffffffff) == 0x512345678;
}

GATE_OF(rotated_and_masked) {
  if (size < 12) return false;
  uint64_t word = little(data + 4, 8) ^ 0x9e3779b97f4a7c15;
  return (word << 23 | word >> 41) + 12345 == 0x0123456789abcdef;
}

GATE_OF(deltas) {
  static const uint32_t wanted[] = {70001, 900002, 12000003, 12000004, 3000000005};
  uint32_t sum = 0;
  for (size_t at = 0; at < 5; at++)
    if (size < 4 * at + 4 || !are_equal(sum += (uint32_t)big(data + 4 * at, 4), wanted[at]))
      return false;
  return true;
}

GATE_OF(stream_cipher) {
  static const char wanted[] = "begin transfer 7";
  uint8_t plain[16], key = 0x3c;
  if (size < sizeof plain) return false;
  for (size_t at = 0; at < sizeof plain; at++)
    plain[at] = data[at] ^ key, key = (uint8_t)(key * 5 + data[at]);
  return !memcmp(plain, wanted, sizeof plain);
}

GATE_OF(substitution) {
  static uint8_t table[256];
  for (int at = 0; at < 256; at++) table[at] = (uint8_t)((at * at * at * 2 + at * 167) ^ 0x63);
  for (size_t at = 0; at < 10; at++)
    if (at >= size || !are_equal(table[data[at]], (uint8_t)("0123456789"[at] * 29))) return false;
  return true;
}

GATE_OF(base64) {
  static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  uint64_t value = 0;
  for (size_t at = 0; at < 8; at++) {
    const char *digit = at < size && data[at] ? strchr(digits, data[at]) : NULL;
    if (!digit) return false;
    value = value << 6 | (uint64_t)(digit - digits);
  }
  return value == 0x89504e470d0a;
}

GATE_OF(area) { return size >= 4 && big(data, 2) * big(data + 2, 2) == 50021u * 40009u; }

GATE_OF(end_of_an_extent) {
  if (size < 16) return false;
  uint64_t start = big(data, 6), count = big(data + 8, 4);
  return start > 0x100000 && count > 1000 && start + count * 512 == 0x7766554433;
}

GATE_OF(date) {
  if (size < 6) return false;
  uint64_t day = big(data, 2) * 372 + data[2] * 31 + data[3];
  return data[2] < 12 && data[3] < 31 && (day * 24 + data[4]) * 60 + data[5] == 1091749817;
}

GATE_OF(sum_behind_a_checksum) {
  uint32_t hash = 5381;
  if (size < 14) return false;
  for (size_t at = 4; at < size; at++) hash = hash * 33 + data[at];
  return hash == little(data, 4) &&
         (uint32_t)(big(data + 4, 4) + 3 * big(data + 8, 4)) == 0xfeedface;
}

GATE_OF(tagged_fields) {
  unsigned seen = 0;
  for (size_t at = 0; at + 5 <= size; at += 5)
    if (data[at] < 4 &&
        are_equal(big(data + at + 1, 4) ^ 0x55aa55aa, 0x01020304u * (data[at] + 7u)))
      seen |= 1u << data[at];
  return seen == 15;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (GATE(data, size)) abort();
  return 0;
}
