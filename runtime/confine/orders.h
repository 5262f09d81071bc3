// What fairwing/confinement/starting.py asks for. It makes the decisions, and explains them.
#pragma once
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

struct words {
  char **items; // ended by NULL, unless there are none
  size_t count;
};

struct orders {
  bool namespaces, filter, monitor;
  int landlock;      // its ABI; 0: it is not used
  bool network;      // true: the target may reach anything
  bool has_terminal; // true: it stays in the foreground, as a debugger must
  struct words environment;
  struct words views;     // folders whose changes are absorbed, outermost first
  struct words temporary; // folders in which anyone may make new files
  struct words writable;
  struct words kept;   // endings of the names of files that are written for real
  const char *input;   // the folder of a whole program's input; NULL: none
  const char *scratch; // a folder to make for the target, and to remove at the end
  const char *project;
  const char *space; // bytes for absorbed writes
  int log, tidying;  // descriptors; 0: none
};

extern struct orders orders;
extern int real_root; // a descriptor that is older than any view

void read_orders(int descriptor);
void add_word(struct words *words, const char *word);
bool has_word(const struct words *words, const char *word);

// Sends Python a line, once. Only the first few of each topic are sent.
void tell(const char *topic, const char *format, ...) __attribute__((format(printf, 2, 3)));
_Noreturn void give_up(const char *what);
