// Reads a small archive: "AR", then records of a type byte and fields. Numbers are big-endian.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_ENTRIES 16

typedef struct {
  const uint8_t *data;
  size_t size, pos;
} Reader;

typedef struct {
  char *name;
  uint8_t *body;
  size_t length;
} Entry;

typedef struct {
  Entry entries[MAX_ENTRIES];
  size_t count;
  uint32_t checksum;
} Archive;

static void *xmalloc(size_t size) {
  void *block = malloc(size ? size : 1);
  if (!block) {
    fprintf(stderr, "archive: out of memory\n");
    abort();
  }
  return block;
}

static int has(const Reader *r, size_t n) { return r->pos + n <= r->size; }
static uint8_t read_u8(Reader *r) { return r->data[r->pos++]; }

static unsigned read_u16(Reader *r) {
  unsigned high = read_u8(r);
  return high << 8 | read_u8(r);
}

static uint32_t read_u32(Reader *r) {
  uint32_t high = read_u16(r);
  return high << 16 | read_u16(r);
}

static void read_bytes(Reader *r, void *out, size_t n) {
  memcpy(out, r->data + r->pos, n);
  r->pos += n;
}

static void add_to_checksum(Archive *a, const void *bytes, size_t n) {
  for (size_t i = 0; i < n; i++) a->checksum = a->checksum * 31 + ((const uint8_t *)bytes)[i];
}

static char *read_string(Reader *r) {
  if (!has(r, 1)) return NULL;
  size_t n = read_u8(r);
  // BUG string_length: the length is not checked against the rest of the input
  char *text = xmalloc(n + 1);
  read_bytes(r, text, n);
  text[n] = 0;
  return text;
}

static Entry *find_entry(Archive *a, const char *name) {
  for (size_t i = 0; i < a->count; i++)
    if (strcmp(a->entries[i].name, name) == 0) return &a->entries[i];
  return NULL;
}

static int unpack_runs(Reader *r, Entry *e) {
  size_t done = 0;
  while (done < e->length) {
    if (!has(r, 2)) return -1;
    uint8_t control = read_u8(r);
    size_t n = (control & 0x7f) + 1;
    // BUG run_length: a run may be longer than the room left in the body
    if (control & 0x80) {
      memset(e->body + done, read_u8(r), n);
    } else {
      if (!has(r, n)) return -1;
      read_bytes(r, e->body + done, n);
    }
    done += n;
  }
  return 0;
}

static int read_file(Archive *a, Reader *r, int packed) {
  if (a->count == MAX_ENTRIES) return -1;
  char *name = read_string(r);
  if (!name) return -1;
  if (!has(r, 2)) return -1; // BUG name_leak: the name is not freed on this path
  Entry *e = &a->entries[a->count++];
  e->name = name;
  e->length = read_u16(r);
  e->body = xmalloc(e->length);
  if (packed) {
    if (unpack_runs(r, e) < 0) return -1;
  } else {
    if (!has(r, e->length)) return -1;
    read_bytes(r, e->body, e->length);
  }
  add_to_checksum(a, e->body, e->length);
  return 0;
}

static int remove_file(Archive *a, Reader *r) {
  char *name = read_string(r);
  if (!name) return -1;
  Entry *e = find_entry(a, name);
  free(name);
  if (!e) return -1;
  free(e->name);
  free(e->body);
  // BUG removed_entry: the freed entry stays in the table
  return 0;
}

static int read_owner(Archive *a, Reader *r) {
  char owner[32];
  if (!has(r, 1)) return -1;
  size_t n = read_u8(r);
  if (!has(r, n)) return -1; // BUG owner_size: the length is not checked against the buffer
  read_bytes(r, owner, n);
  add_to_checksum(a, owner, n);
  return 0;
}

static int read_times(Archive *a, Reader *r) {
  if (!has(r, 4)) return -1; // BUG times_size: the record has eight bytes, not four
  uint32_t created = read_u32(r);
  uint32_t modified = read_u32(r);
  a->checksum ^= created ^ modified;
  return modified < created ? -1 : 0;
}

static int read_record(Archive *a, Reader *r) {
  switch (read_u8(r)) {
  case 'F':
    return read_file(a, r, 0);
  case 'Z':
    return read_file(a, r, 1);
  case 'D':
    return remove_file(a, r);
  case 'O':
    return read_owner(a, r);
  case 'T':
    return read_times(a, r);
  default:
    return -1;
  }
}

static void close_archive(Archive *a) {
  for (size_t i = 0; i < a->count; i++) {
    free(a->entries[i].name);
    free(a->entries[i].body);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 2 || memcmp(data, "AR", 2) != 0) return 0;
  Reader reader = {data, size, 2};
  Archive archive = {0};
  while (has(&reader, 1) && read_record(&archive, &reader) == 0) continue;
  if (archive.checksum == 0xdeadbeef) fprintf(stderr, "archive: placeholder checksum\n");
  close_archive(&archive);
  return 0;
}
