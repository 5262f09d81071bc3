// What the parts of the extension module `fairwing.python._probes` share. It keeps to the stable
// ABI, so that one build serves every Python from 3.11 on.
#pragma once
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "../runtime.h"
#include <stdio.h>
#include <stdlib.h>

// What a probe does with its operands. fairwing/python/instrument/operands.py has the same list.
enum fw_observation {
  FW_EQUALS_CONSTANTS, // the value; one site for each constant
  FW_ORDERS_CONSTANT,  // the value
  FW_EQUALS,           // two values
  FW_STARTS_WITH,      // the text, one prefix or a tuple of them, and perhaps a position
  FW_ENDS_WITH,
  FW_HOLDS_CONSTANT, // the text or container that is searched
  FW_IS_IN,          // the key, then the container
  FW_INDEXES,        // the container, then the key
  FW_MATCHES,        // the pattern or one of its methods, the text, and perhaps a position
  FW_HAS_KEY,        // the container that a constant is looked up in
  FW_DEEPENS,        // nothing; a function that may call itself has begun
  FW_CONVERTS,       // what is made into a number
};

enum { FW_MAX_OPERANDS = 3 };

struct fw_observer {
  enum fw_observation kind;
  uint32_t first_site, site_count, operand_count;
  PyObject **constants;
  PyObject *held[FW_MAX_OPERANDS]; // the operands so far; NULL for one that is of no use
};

struct fw_text {
  const uint8_t *bytes; // NULL: the object is not text
  size_t size;
};

// A str as UTF-8, or the contents of bytes or a bytearray. Runs no code of the target's.
struct fw_text fw_text_of(PyObject *object);

// In comparisons.c. `site` decides whether the pair counts as solved.
void fw_observe(const struct fw_observer *observer, PyObject **operands);
void fw_log_objects(uint32_t site, PyObject *seen, PyObject *wanted);
extern PyObject *fw_examples_of; // gives a tuple of texts that match a pattern
extern int fw_adds_differences;

// In containers.c.
struct fw_table;
struct fw_table *fw_table_of(PyObject *container);
bool fw_is_plain(PyObject *key, int depth);
typedef void fw_pair_logger(uint32_t site, PyObject *seen, PyObject *wanted);
void fw_touch_table(struct fw_table *table, PyObject *key, bool by_position, uint32_t site,
                    fw_pair_logger *log_pair);
PyObject *fw_add_table(PyObject *module, PyObject *arguments);

// In extremes.c. Depths are counted from the first call's.
void fw_begin_measuring_depth(void);
void fw_note_depth(uint32_t site);
void fw_note_length(uint32_t site, PyObject *text);

// In values.c. The mutator is python/values/value_mutator.py.
struct fw_mutant;
struct fw_operands;
extern PyObject *fw_value_mutator;
bool fw_call_value_mutator(struct fw_mutant *mutant, const struct fw_operands *pair);

// In sampling.c. Before each input of the search. Now and then it returns a tuple of addresses at
// which the process was running, and otherwise NULL.
PyObject *fw_take_samples(void);

// In probe_types.c.
bool fw_make_probe_types(void);
PyObject *fw_new_edge(PyObject *module, PyObject *slot);
PyObject *fw_new_operands(PyObject *module, PyObject *arguments);
