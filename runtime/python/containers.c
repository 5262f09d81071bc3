// Containers that existed after import are static data: a cell for each key, and before those one
// that says the container was consulted at all.
#include "bridge.h"

#include "../marks.h"
#include "../operands.h"

enum { CELL_BITS = 8, KEYS_LOGGED = 6, KEYS_DRAWN = 24 };

struct fw_table {
  PyObject *container;     // NULL: this place is free
  PyObject *keys;          // a tuple, in the order of the cells
  PyObject *numbers;       // of cells, by plain key
  PyObject *numbers_by_id; // for other keys, such as members of an enumeration
  Py_ssize_t size;         // at import
  uint32_t first_slot;
  bool is_sequence, has_changed;
};

static struct fw_table *tables;
static size_t table_capacity, table_count;

static struct fw_table *place_for(struct fw_table *places, size_t capacity, PyObject *container) {
  size_t at = (uintptr_t)container * 0x9e3779b97f4a7c15 >> 32;
  for (;; at++) {
    struct fw_table *place = &places[at & (capacity - 1)];
    if (!place->container || place->container == container) return place;
  }
}

struct fw_table *fw_table_of(PyObject *container) {
  struct fw_table *place = tables ? place_for(tables, table_capacity, container) : NULL;
  return place && place->container && !place->has_changed ? place : NULL;
}

// Without the __len__ of a subclass. 0 for the kinds that cannot change their size.
static Py_ssize_t size_of(PyObject *container) {
  if (PyDict_Check(container)) return PyDict_Size(container);
  if (PyList_Check(container)) return PyList_Size(container);
  return PySet_Check(container) ? PySet_Size(container) : 0;
}

PyObject *fw_add_table(PyObject *module, PyObject *arguments) {
  (void)module;
  struct fw_table table = {0};
  int is_sequence;
  if (!PyArg_ParseTuple(arguments, "OO!O!O!Ip", &table.container, &PyTuple_Type, &table.keys,
                        &PyDict_Type, &table.numbers, &PyDict_Type, &table.numbers_by_id,
                        &table.first_slot, &is_sequence))
    return NULL;
  if (4 * table_count >= table_capacity) { // sparse, as most look-ups are for other containers
    size_t capacity = MAX(1024, 4 * table_capacity);
    struct fw_table *larger = calloc(capacity, sizeof *larger);
    if (!larger) return PyErr_NoMemory();
    for (struct fw_table *old = tables; old && old < tables + table_capacity; old++)
      if (old->container) *place_for(larger, capacity, old->container) = *old;
    free(tables);
    tables = larger, table_capacity = capacity;
  }
  table.size = size_of(table.container), table.is_sequence = is_sequence;
  Py_INCREF(arguments); // keeps them all
  *place_for(tables, table_capacity, table.container) = table;
  table_count++;
  Py_RETURN_NONE;
}

// Whether hashing and comparing it runs no code of the target's.
bool fw_is_plain(PyObject *key, int depth) {
  if (PyUnicode_CheckExact(key) || PyLong_CheckExact(key) || PyBytes_CheckExact(key) ||
      key == Py_None || PyBool_Check(key))
    return true;
  if (!depth || !PyTuple_CheckExact(key) || PyTuple_Size(key) > 64) return false;
  for (Py_ssize_t i = 0; i < PyTuple_Size(key); i++)
    if (!fw_is_plain(PyTuple_GetItem(key, i), depth - 1)) return false;
  return true;
}

// Negative if it has none.
static Py_ssize_t number_of(const struct fw_table *table, PyObject *key, bool by_position) {
  if (by_position && table->is_sequence) {
    int overflow;
    long count = PyTuple_Size(table->keys);
    long position = PyLong_Check(key) ? PyLong_AsLongAndOverflow(key, &overflow) : count;
    return position >= count ? -1 : position < 0 ? position + count : position;
  }
  PyObject *number = NULL;
  if (fw_is_plain(key, 2)) {
    number = PyDict_GetItem(table->numbers, key);
  } else if (PyDict_Size(table->numbers_by_id)) {
    PyObject *id = PyLong_FromVoidPtr(key);
    number = id ? PyDict_GetItem(table->numbers_by_id, id) : NULL;
    Py_XDECREF(id);
  }
  return number ? PyLong_AsSsize_t(number) : -1;
}

static void log_unread_keys(const struct fw_table *table, PyObject *key) {
  uint32_t count = (uint32_t)PyTuple_Size(table->keys), start = fw_below(count), logged = 0;
  for (uint32_t i = 0; i < MIN(count, KEYS_DRAWN) && logged < KEYS_LOGGED; i++) {
    uint32_t number = (start + i) % count, slot = table->first_slot + 1 + number;
    if (fw_shared->best[slot]) continue;
    fw_log_objects(slot, key, PyTuple_GetItem(table->keys, number));
    logged++;
  }
}

static inline void touch_cell(uint32_t slot) {
  if (fw_cell_marks[slot] < CELL_BITS) fw_raise_mark(slot, CELL_BITS);
}

void fw_touch_table(struct fw_table *table, PyObject *key, bool by_position, uint32_t site) {
  if ((table->has_changed = size_of(table->container) != table->size)) return; // it is a cache
  touch_cell(table->first_slot);
  Py_ssize_t number = number_of(table, key, by_position);
  if (number >= 0) touch_cell(table->first_slot + 1 + (uint32_t)number);
  if (fw_log.is_open && (fw_shared->guide & FW_GUIDE_STATIC) &&
      !(by_position && table->is_sequence) && fw_worth_logging(site))
    log_unread_keys(table, key);
}
