// Reads a MIDI-like file: a header chunk, then tracks of timed channel and meta events.
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TRY(call)                                                                                  \
  do {                                                                                             \
    if (!(call)) return false;                                                                     \
  } while (0)

typedef struct {
  const uint8_t *at, *end;
} Reader;
typedef struct {
  uint64_t tick;
  uint32_t micros_per_beat;
} Tempo;
typedef struct {
  const char *name;
  int operands;
} Command;

typedef struct {
  uint32_t division;
  Tempo *tempos;
  size_t tempo_count, tempo_capacity;
  double seconds;
  unsigned notes;
  char key[8];
} Song;

typedef struct {
  uint64_t tick, micros;
  const Command *running;
  const Tempo *tempo;
  char name[32], instrument[32];
} Track;

static const Command COMMANDS[] = {{"off", 2},     {"on", 2},       {"touch", 2}, {"control", 2},
                                   {"program", 1}, {"pressure", 1}, {"bend", 2}};
static const char *const KEYS[] = {"Cb", "Gb", "Db", "Ab", "Eb", "Bb", "F", "C",
                                   "G",  "D",  "A",  "E",  "B",  "F#", "C#"};

static size_t remaining(const Reader *r) { return (size_t)(r->end - r->at); }

static bool read_be(Reader *r, size_t width, uint32_t *out) {
  TRY(remaining(r) >= width);
  for (*out = 0; width > 0; width--) *out = *out << 8 | *r->at++;
  return true;
}

static bool read_varlen(Reader *r, uint32_t *out) {
  uint32_t byte;
  *out = 0;
  for (int i = 0; i < 4; i++) {
    TRY(read_be(r, 1, &byte));
    *out = *out << 7 | (byte & 0x7f);
    if (!(byte & 0x80)) return true;
  }
  return false;
}

static bool read_block(Reader *r, Reader *block) {
  uint32_t length;
  TRY(read_varlen(r, &length) && length <= remaining(r));
  *block = (Reader){r->at, r->at + length};
  r->at += length;
  return true;
}

static bool read_chunk(Reader *r, const char *tag, Reader *body) {
  uint32_t length;
  TRY(remaining(r) >= 8 && memcmp(r->at, tag, 4) == 0);
  r->at += 4;
  TRY(read_be(r, 4, &length));
  // BUG chunk_length: the length is not compared with what is left of the file
  *body = (Reader){r->at, r->at + length};
  r->at += length;
  return true;
}

static void copy_text(char *to, size_t capacity, const Reader *text) {
  size_t length = remaining(text);
  // BUG long_text: a text that is too long is reported but not cut
  if (length >= capacity) fprintf(stderr, "midi: long text\n");
  memcpy(to, text->at, length);
  to[length] = '\0';
}

static bool add_tempo(Song *song, Track *track, uint32_t micros_per_beat) {
  if (song->tempo_count == song->tempo_capacity) {
    size_t capacity = song->tempo_capacity ? 2 * song->tempo_capacity : 4;
    // BUG stale_tempo: track->tempo still points into the old array
    Tempo *grown = realloc(song->tempos, capacity * sizeof *grown);
    TRY(grown);
    song->tempos = grown;
    song->tempo_capacity = capacity;
  }
  if (track->tempo && track->tempo->micros_per_beat == micros_per_beat) return true;
  song->tempos[song->tempo_count] = (Tempo){track->tick, micros_per_beat};
  track->tempo = &song->tempos[song->tempo_count++];
  return true;
}

static bool read_meta(Reader *r, Song *song, Track *track) {
  uint32_t type, value, minor;
  Reader body;
  TRY(read_be(r, 1, &type) && read_block(r, &body));
  switch (type) {
  case 0x03:
    copy_text(track->name, sizeof track->name, &body);
    break;
  case 0x04:
    copy_text(track->instrument, sizeof track->instrument, &body);
    break;
  case 0x51:
    return read_be(&body, 3, &value) && add_tempo(song, track, value);
  case 0x59:
    TRY(read_be(&body, 1, &value) && read_be(&body, 1, &minor));
    int sharps = (int8_t)value;
    // BUG key_range: only the upper limit is checked
    TRY(sharps + 7 < (int)COUNT(KEYS));
    snprintf(song->key, sizeof song->key, "%s%s", KEYS[sharps + 7], minor ? " rel" : "");
    break;
  }
  return true;
}

static bool read_event(Reader *r, Song *song, Track *track) {
  uint32_t status, operand = 0;
  Reader ignored;
  TRY(read_be(r, 1, &status));
  if (status == 0xff) return read_meta(r, song, track);
  if (status >= 0xf0) {
    track->running = NULL;
    return read_block(r, &ignored);
  }
  if (status & 0x80)
    track->running = &COMMANDS[(status >> 4) - 8];
  else
    r->at--;
  // BUG no_running_status: a data byte may come when no status is in force
  for (int i = 0; i < track->running->operands; i++) TRY(read_be(r, 1, &operand));
  if (track->running == &COMMANDS[1] && operand > 0) song->notes++;
  return true;
}

static uint64_t ticks_to_micros(const Song *song, const Track *track, uint64_t ticks) {
  return ticks * (track->tempo ? track->tempo->micros_per_beat : 500000) / song->division;
}

static bool read_track(Reader *r, Song *song) {
  Track track = {0};
  while (remaining(r) > 0) {
    uint32_t delta;
    TRY(read_varlen(r, &delta));
    track.tick += delta;
    if (delta) track.micros += ticks_to_micros(song, &track, delta);
    TRY(read_event(r, song, &track));
  }
  if (track.micros / 1e6 > song->seconds) song->seconds = track.micros / 1e6;
  return true;
}

static bool read_song(Reader *r, Song *song) {
  Reader body;
  uint32_t format, tracks;
  TRY(read_chunk(r, "MThd", &body));
  TRY(read_be(&body, 2, &format) && format <= 2 && read_be(&body, 2, &tracks));
  // BUG zero_division: zero ticks to the beat is accepted
  TRY(read_be(&body, 2, &song->division));
  while (tracks-- > 0) TRY(read_chunk(r, "MTrk", &body) && read_track(&body, song));
  return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0) return 0;
  Reader reader = {data, data + size};
  Song song = {.key = "C"};
  if (read_song(&reader, &song))
    fprintf(stderr, "midi: %u notes in %s, %.1f s\n", song.notes, song.key, song.seconds);
  free(song.tempos);
  return 0;
}
