// Turns the operands of one operation into scores, or into pairs for the log.
#include "bridge.h"

#include "../coverage/comparison_log.h"
#include "../coverage/marks.h"
#include "../coverage/operand_log.h"
#include "../coverage/probes.h"
#include "../random.h"

enum { MAX_LOGGED_ITEMS = 16, CONTEXT_BYTES = 6 };

PyObject *fw_examples_of;
int fw_adds_differences;

struct fw_text fw_text_of(PyObject *object) {
  char *bytes = NULL;
  Py_ssize_t size = 0;
  if (PyUnicode_Check(object)) {
    if (!(bytes = (char *)PyUnicode_AsUTF8AndSize(object, &size))) PyErr_Clear(); // a surrogate
  } else if (PyBytes_Check(object)) {
    PyBytes_AsStringAndSize(object, &bytes, &size);
  } else if (PyByteArray_Check(object)) {
    bytes = PyByteArray_AsString(object), size = PyByteArray_Size(object);
  }
  return (struct fw_text){(const uint8_t *)bytes, bytes ? (size_t)size : 0};
}

// From a position as Python counts it, which in a str is by characters.
static struct fw_text text_from(PyObject *object, PyObject *position) {
  struct fw_text text = fw_text_of(object);
  int overflow;
  long skipped =
      position && PyLong_Check(position) ? PyLong_AsLongAndOverflow(position, &overflow) : 0;
  size_t at = MIN((size_t)MAX(skipped, 0), text.size);
  if (at && PyUnicode_Check(object) && (size_t)PyUnicode_GetLength(object) != text.size)
    for (at = 0; at < text.size && ((text.bytes[at] & 0xc0) == 0x80 || skipped-- > 0);) at++;
  return (struct fw_text){text.bytes ? text.bytes + at : NULL, text.size - at};
}

static inline bool is_open(uint32_t site) { return fw_shared->live[site] < FW_SATURATED; }

// Executions are slow in Python, and one byte is found sooner by trying than by climbing: so for a
// small constant, only equality scores.
static void note_integers(uint32_t site, uint64_t a, uint64_t b, uint32_t shape) {
  if (fw_is_logging_comparisons() && fw_note_numbers(site, a, b, shape)) return;
  if (fw_log.is_open && fw_adds_differences) shape |= FW_OFFSET;
  if (fw_log.is_open || a == b || b > UINT8_MAX || site == fw_climb.slot)
    fw_note_compare(site, a, b, shape, NULL);
}

static bool real_bits(PyObject *number, uint64_t *bits) {
  if (!PyFloat_Check(number) && !PyLong_Check(number)) return false;
  double value = PyFloat_Check(number) ? PyFloat_AsDouble(number) : PyLong_AsDouble(number);
  if (value == -1) PyErr_Clear(); // an integer may be too large
  return memcpy(bits, &value, sizeof value);
}

// False if neither is a float.
static bool note_reals(uint32_t site, PyObject *seen, PyObject *wanted, uint32_t flags) {
  uint64_t a, b;
  if (!PyFloat_CheckExact(seen) && !PyFloat_CheckExact(wanted)) return false;
  if (real_bits(seen, &a) && real_bits(wanted, &b))
    fw_note_compare(site, a, b, 64 | FW_ORDERED | FW_REAL | flags, NULL);
  return true;
}

// Unless `is_whole`, the seen text may go on past the wanted one.
static void note_texts(uint32_t site, struct fw_text seen, struct fw_text wanted, bool is_whole,
                       bool is_constant) {
  if (!seen.bytes || !wanted.bytes) return;
  if (!is_whole) seen.size = MIN(seen.size, wanted.size);
  uint32_t whole = seen.size == wanted.size ? FW_FIXED_SIZE : 0;
  uint32_t score = fw_prefix_score(seen.bytes, wanted.bytes, MIN(seen.size, wanted.size), whole);
  if (fw_is_logging_comparisons() && !is_constant &&
      fw_note_bytes(site, seen.bytes, seen.size, wanted.bytes, wanted.size, score >= FW_SATURATED))
    return;
  if (!fw_log.is_open && (wanted.size > 1 || score >= FW_SATURATED))
    fw_raise_mark(site, is_constant || score >= FW_SATURATED ? score : score & ~7u);
  else if (fw_log.is_open && score < FW_SATURATED)
    fw_log_regions(site, seen.bytes, seen.size, wanted.bytes, wanted.size, score / 8, is_constant);
}

static void note_equality(uint32_t site, PyObject *seen, PyObject *wanted, bool is_constant) {
  uint32_t shape = 64 | (is_constant ? FW_CONSTANT : 0);
  if (note_reals(site, seen, wanted, shape)) return;
  if (!PyLong_Check(wanted))
    note_texts(site, fw_text_of(seen), fw_text_of(wanted), true, is_constant);
  else if (PyLong_Check(seen))
    note_integers(site, PyLong_AsUnsignedLongLongMask(seen), PyLong_AsUnsignedLongLongMask(wanted),
                  shape);
}

void fw_log_objects(uint32_t site, PyObject *seen, PyObject *wanted) {
  if (!PyTuple_CheckExact(seen) || !PyTuple_CheckExact(wanted))
    note_equality(site, seen, wanted, true);
  else
    for (Py_ssize_t i = 0; i < MIN(PyTuple_Size(seen), PyTuple_Size(wanted)); i++)
      note_equality(site, PyTuple_GetItem(seen, i), PyTuple_GetItem(wanted, i), true);
}

// A constant of over 64 bits comes in parts: each is a tuple of the part and its shift.
static void note_constant(uint32_t site, PyObject *seen, PyObject *constant) {
  if (!PyTuple_CheckExact(constant)) {
    note_equality(site, seen, constant, true);
  } else if (PyLong_CheckExact(seen)) {
    PyObject *part = PyNumber_Rshift(seen, PyTuple_GetItem(constant, 1));
    if (part) note_equality(site, part, PyTuple_GetItem(constant, 0), true);
    Py_XDECREF(part);
    PyErr_Clear();
  }
}

static void note_order(uint32_t site, PyObject *seen, PyObject *constant) {
  if (!PyLong_Check(constant) || PyFloat_CheckExact(seen)) {
    note_equality(site, seen, constant, true);
  } else if (PyLong_Check(seen)) {
    int overflow;
    PyLong_AsLongLongAndOverflow(constant, &overflow);
    note_integers(site, PyLong_AsUnsignedLongLongMask(seen),
                  PyLong_AsUnsignedLongLongMask(constant),
                  64 | FW_ORDERED | FW_CONSTANT | (overflow ? 0 : FW_SIGNED));
  }
}

static void note_affixes(const struct fw_observer *observer, PyObject **operands) {
  bool is_tuple = PyTuple_CheckExact(operands[1]);
  for (uint32_t i = 0; i < (is_tuple ? PyTuple_Size(operands[1]) : 1); i++) {
    uint32_t site = observer->first_site + i % observer->site_count;
    if (!is_open(site)) continue;
    struct fw_text seen = text_from(operands[0], operands[2]);
    struct fw_text wanted = fw_text_of(is_tuple ? PyTuple_GetItem(operands[1], i) : operands[1]);
    if (observer->kind == FW_ENDS_WITH && seen.size > wanted.size)
      seen = (struct fw_text){seen.bytes + seen.size - wanted.size, wanted.size};
    note_texts(site, seen, wanted, false, true);
  }
}

static bool is_sequence(PyObject *container) {
  return PyTuple_CheckExact(container) || PyList_CheckExact(container);
}

// A longer one might hold the key further on, and be searched in vain for ever.
static bool is_short(PyObject *container) {
  if (PyDict_CheckExact(container)) return PyDict_Size(container) <= MAX_LOGGED_ITEMS;
  return is_sequence(container) && PySequence_Size(container) <= MAX_LOGGED_ITEMS;
}

// As if the key were compared with each of the first items, or keys, of a container that the
// target has made. Either side may have come from the input, unless the key is a constant.
static void note_items(uint32_t site, PyObject *key, PyObject *container, bool is_constant) {
  PyObject *item;
  Py_ssize_t position = 0;
  for (Py_ssize_t i = 0; i < MAX_LOGGED_ITEMS; i++) {
    if (is_sequence(container) && i < PySequence_Size(container))
      item = (PyList_CheckExact(container) ? PyList_GetItem : PyTuple_GetItem)(container, i);
    else if (!PyDict_Check(container) || !PyDict_Next(container, &position, &item, NULL))
      return;
    note_equality(site, item, key, is_constant);
  }
}

static void note_membership(uint32_t site, PyObject *key, PyObject *container, bool is_constant) {
  struct fw_table *table = fw_table_of(container);
  if (table) fw_touch_table(table, key, false, site, fw_log_objects);
  if (table || !is_open(site)) return;
  struct fw_text haystack = fw_text_of(container), needle = fw_text_of(key);
  if (haystack.bytes && needle.size > !fw_log.is_open)
    fw_note_regions(site, haystack.bytes, haystack.size, needle.bytes, needle.size, FW_SEARCHES);
  if (fw_log.is_open ? fw_worth_logging(site) : is_constant && is_short(container))
    note_items(site, key, container, is_constant);
}

static void log_examples(uint32_t site, PyObject **operands) {
  struct fw_text seen = text_from(operands[1], operands[2]);
  if (!seen.bytes || !(fw_shared->guide & FW_GUIDE_STATIC) || !fw_worth_logging(site)) return;
  PyObject *examples = PyObject_CallFunctionObjArgs(fw_examples_of, operands[0], NULL);
  if (examples && PyTuple_Size(examples) > 0) {
    uint32_t count = (uint32_t)PyTuple_Size(examples);
    struct fw_text example = fw_text_of(PyTuple_GetItem(examples, fw_below(count)));
    // In place of the text, as a whole match needs; and in front of it, as a lexer does.
    if (!operands[2]) fw_log_pair(site, seen.bytes, seen.size, example.bytes, example.size);
    uint8_t longer[FW_MAX_OPERAND_BYTES];
    size_t context = MIN(seen.size, CONTEXT_BYTES);
    if (example.size + context <= sizeof longer) {
      memcpy(mempcpy(longer, example.bytes, example.size), seen.bytes, context);
      fw_log_pair(site, seen.bytes, context, longer, example.size + context);
    }
  }
  Py_XDECREF(examples);
  PyErr_Clear();
}

void fw_observe(const struct fw_observer *observer, PyObject **operands) {
  uint32_t site = observer->first_site;
  switch (observer->kind) {
  case FW_EQUALS_CONSTANTS:
    for (uint32_t i = 0; i < observer->site_count; i++)
      if (is_open(site + i)) note_constant(site + i, operands[0], observer->constants[i]);
    break;
  case FW_ORDERS_CONSTANT:
    if (is_open(site)) note_order(site, operands[0], observer->constants[0]);
    break;
  case FW_EQUALS:
    if (is_open(site)) note_equality(site, operands[0], operands[1], false);
    break;
  case FW_STARTS_WITH:
  case FW_ENDS_WITH:
    note_affixes(observer, operands);
    break;
  case FW_HOLDS_CONSTANT:
    note_membership(site, observer->constants[0], operands[0], true);
    break;
  case FW_IS_IN:
    note_membership(site, operands[0], operands[1], false);
    break;
  case FW_HAS_KEY:
    if (is_open(site) && PyDict_Check(operands[0]) && is_short(operands[0]) &&
        !fw_table_of(operands[0]))
      note_items(site, observer->constants[0], operands[0], true);
    break;
  case FW_INDEXES: // its probes go straight to the table
    break;
  case FW_MATCHES:
    log_examples(site, operands);
    break;
  case FW_DEEPENS:
    fw_note_depth(site);
    break;
  case FW_CONVERTS:
    fw_note_length(site, operands[0]);
    break;
  }
}
