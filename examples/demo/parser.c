// A small table-driven parser with one planted bug. Its keywords are paths through a table, so a
// half-spelt keyword takes the same branches as nonsense, and edge coverage has nothing to follow.
#include "parser.h"

enum { START = 0, OPEN = 4, CLOSE = 9, MIRROR = 15, DEAD = 31 };

// Zero stands for DEAD.
static const uint8_t next_state[32][256] = {
    [START] = {['o'] = 1, ['c'] = 5, ['m'] = 10},
    [1]['p'] = 2,
    [2]['e'] = 3,
    [3]['n'] = OPEN,
    [5]['l'] = 6,
    [6]['o'] = 7,
    [7]['s'] = 8,
    [8]['e'] = CLOSE,
    [10]['i'] = 11,
    [11]['r'] = 12,
    [12]['r'] = 13,
    [13]['o'] = 14,
    [14]['r'] = MIRROR,
};

static int mirror(const uint8_t *argument, size_t size) {
  volatile uint8_t reversed[8];
  if (size > sizeof reversed) return 0;
  for (size_t i = 0; i < size; i++) reversed[size - i] = argument[i]; // the bug: size - 1 - i
  return 1;
}

int run_commands(const uint8_t *text, size_t size) {
  int understood = 0, is_open = 0;
  for (size_t at = 0; at < size; at++) {
    uint8_t state = START;
    for (; at < size && text[at] != ' ' && text[at] != ';'; at++) {
      state = next_state[state][text[at]];
      state |= DEAD * !state;
    }
    size_t argument = at += at < size && text[at] == ' ';
    while (at < size && text[at] != ';') at++;
    if (state == OPEN || state == CLOSE) {
      is_open = state == OPEN;
      understood++;
    } else if (state == MIRROR && is_open) {
      understood += mirror(text + argument, at - argument);
    }
  }
  return understood;
}
