// Decodes a DNS message (RFC 1035), with the EDNS options of RFC 6891 and RFC 7871.
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { A = 1, NS = 2, CNAME = 5, SOA = 6, PTR = 12, MX = 15, TXT = 16, OPT = 41 };
enum { HEADER_SIZE = 12, MAX_NAME = 256, MAX_LABEL = 63, CLIENT_SUBNET = 8 };

struct reader {
  const uint8_t *data;
  size_t size, pos;
};

struct record {
  char owner[MAX_NAME];
  uint16_t type, class;
  uint32_t ttl, number; // the address, preference or serial
  char *text;           // the target name or the strings
};

struct message {
  struct record *records, *opt;
  size_t count, capacity;
  unsigned rcode, payload_size;
  uint8_t subnet[16];
};

#define LEFT(r) ((r)->size - (r)->pos)
#define REQUIRE(condition)                                                                         \
  do {                                                                                             \
    if (!(condition)) return false;                                                                \
  } while (0)

static uint8_t get8(struct reader *r) { return r->data[r->pos++]; }

static uint16_t get16(struct reader *r) {
  uint16_t high = get8(r);
  return high << 8 | get8(r);
}

static uint32_t get32(struct reader *r) {
  uint32_t high = get16(r);
  return high << 16 | get16(r);
}

static void get_bytes(struct reader *r, void *out, size_t n) {
  memcpy(out, r->data + r->pos, n);
  r->pos += n;
}

static bool read_name(struct reader *r, char *out) {
  struct reader at = *r;
  size_t used = 0, resume = 0;
  for (;;) {
    REQUIRE(LEFT(&at) >= 1);
    uint8_t length = get8(&at);
    if (length == 0) break;
    if (length >= 0xc0) {
      REQUIRE(LEFT(&at) >= 1);
      size_t target = (length & 0x3f) << 8 | get8(&at);
      if (!resume) resume = at.pos;
      // BUG pointer_loop: compression pointers may form a cycle
      REQUIRE(target < at.size);
      at.pos = target;
      continue;
    }
    // BUG long_name: the total length is not checked against MAX_NAME
    REQUIRE(length <= MAX_LABEL && length <= LEFT(&at));
    if (used) out[used++] = '.';
    get_bytes(&at, out + used, length);
    used += length;
  }
  out[used] = '\0';
  r->pos = resume ? resume : at.pos;
  return true;
}

static bool read_target(struct reader *r, struct record *record) {
  char name[MAX_NAME];
  REQUIRE(read_name(r, name));
  record->text = strdup(name);
  return record->text != NULL;
}

static bool read_strings(struct reader *r, struct record *record) {
  char *out = record->text = calloc(LEFT(r) + 1, 1);
  REQUIRE(out);
  while (r->pos < r->size) {
    // BUG txt_length: a string may be longer than the rest of the record
    uint8_t length = get8(r);
    get_bytes(r, out, length);
    out += length;
  }
  return true;
}

static bool read_options(struct reader *r, struct message *m) {
  while (LEFT(r) >= 4) {
    uint16_t code = get16(r), length = get16(r);
    REQUIRE(length <= LEFT(r));
    size_t end = r->pos + length;
    if (code == CLIENT_SUBNET) {
      REQUIRE(length >= 4);
      uint16_t family = get16(r);
      size_t bytes = (get8(r) + 7) / 8;
      r->pos++; // the scope
      // BUG subnet_prefix: the prefix may be longer than an address
      REQUIRE((family == 1 || family == 2) && bytes == length - 4u);
      get_bytes(r, m->subnet, bytes);
    }
    r->pos = end;
  }
  return true;
}

static bool read_rdata(struct reader *r, struct message *m, struct record *record) {
  char mailbox[MAX_NAME];
  switch (record->type) {
  case A:
    REQUIRE(LEFT(r) == 4);
    record->number = get32(r);
    return true;
  case MX:
    REQUIRE(LEFT(r) >= 2);
    record->number = get16(r);
    return read_target(r, record);
  case NS:
  case CNAME:
  case PTR:
    return read_target(r, record);
  case SOA:
    REQUIRE(read_target(r, record) && read_name(r, mailbox) && LEFT(r) == 20);
    record->number = get32(r);
    return true;
  case TXT:
    return read_strings(r, record);
  case OPT:
    // BUG stale_opt: the pointer dangles once the array of records grows
    m->opt = record;
    return read_options(r, m);
  }
  return true;
}

static bool read_record(struct reader *r, struct message *m) {
  if (m->count == m->capacity) {
    m->capacity = m->capacity ? 2 * m->capacity : 4;
    struct record *grown = realloc(m->records, m->capacity * sizeof *grown);
    REQUIRE(grown);
    m->records = grown;
  }
  struct record *record = memset(&m->records[m->count++], 0, sizeof *record);
  REQUIRE(read_name(r, record->owner));
  // BUG short_record: the fixed part of a record has 10 bytes, not the 4 of a question
  REQUIRE(LEFT(r) >= 4);
  record->type = get16(r);
  record->class = get16(r);
  record->ttl = get32(r);
  uint16_t length = get16(r);
  REQUIRE(length <= LEFT(r));
  struct reader rdata = {r->data, r->pos + length, r->pos};
  r->pos += length;
  return read_rdata(&rdata, m, record);
}

static bool decode(struct reader *r, struct message *m) {
  REQUIRE(LEFT(r) >= HEADER_SIZE);
  m->rcode = get32(r) & 15;
  unsigned questions = get16(r), records = 0;
  for (int section = 0; section < 3; section++) records += get16(r);
  while (questions--) {
    char name[MAX_NAME];
    REQUIRE(read_name(r, name) && LEFT(r) >= 4);
    r->pos += 4;
  }
  while (records--) REQUIRE(read_record(r, m));
  if (m->opt) {
    m->payload_size = m->opt->class;
    m->rcode |= m->opt->ttl >> 24 << 4;
  }
  return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  struct reader r = {data, size, 0};
  struct message m = {.payload_size = 512};
  if (decode(&r, &m) && m.rcode > 15)
    fprintf(stderr, "extended error %u (payload %u, subnet %u.%u.%u)\n", m.rcode, m.payload_size,
            m.subnet[0], m.subnet[1], m.subnet[2]);
  for (size_t i = 0; i < m.count; i++) free(m.records[i].text);
  free(m.records);
  return 0;
}
