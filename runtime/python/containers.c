// Containers that existed after import are static data: a cell for each key, and before those one
// that says the container was consulted at all.
#include "bridge.h"

#include "../coverage/marks.h"
#include "../coverage/operand_log.h"
#include "../random.h"

enum { CELL_BITS = 8, KEYS_LOGGED = 6, KEYS_DRAWN = 24 };

// It owns neither its container nor any key that could have a finaliser, and is never freed.
struct fw_table {
  PyObject *keys;           // a tuple of plain values, in the order of the cells
  PyObject *numbers;        // of cells, by plain key
  PyObject *numbers_by_id;  // for other keys, such as members of an enumeration
  const PyTypeObject *type; // with the size, tells the container from a later one at its address
  Py_ssize_t size;          // at import
  uint32_t first_slot;
  bool is_sequence;
};

struct place {
  const PyObject *container; // NULL: this place is free. The object may be dead
  struct fw_table *table;    // NULL: it has changed
};

static struct place *tables;
static size_t table_capacity, table_count;

static struct place *place_for(struct place *places, size_t capacity, const PyObject *container) {
  size_t at = (uintptr_t)container * 0x9e3779b97f4a7c15 >> 32;
  for (;; at++) {
    struct place *place = &places[at & (capacity - 1)];
    if (!place->container || place->container == container) return place;
  }
}

// Without the __len__ of a subclass. 0 for the rarer kinds.
static Py_ssize_t size_of(PyObject *container) {
  unsigned long flags = PyType_GetFlags(Py_TYPE(container));
  if (flags & Py_TPFLAGS_DICT_SUBCLASS) return PyDict_Size(container);
  if (flags & (Py_TPFLAGS_LIST_SUBCLASS | Py_TPFLAGS_TUPLE_SUBCLASS | Py_TPFLAGS_BYTES_SUBCLASS))
    return Py_SIZE(container);
  if (flags & Py_TPFLAGS_UNICODE_SUBCLASS) return PyUnicode_GetLength(container);
  return PyAnySet_Check(container) ? PySet_Size(container) : 0;
}

struct fw_table *fw_table_of(PyObject *container) {
  struct place *place = tables ? place_for(tables, table_capacity, container) : NULL;
  if (!place || !place->table) return NULL;
  if (place->table->type != Py_TYPE(container) || place->table->size != size_of(container))
    place->table = NULL; // it is a cache, or another object
  return place->table;
}

static bool make_room(void) {
  if (4 * table_count < table_capacity) return true; // sparse, as most look-ups find nothing
  size_t capacity = MAX(1024, 4 * table_capacity);
  struct place *larger = calloc(capacity, sizeof *larger);
  if (!larger) return false;
  for (struct place *old = tables; old && old < tables + table_capacity; old++)
    if (old->container) *place_for(larger, capacity, old->container) = *old;
  free(tables);
  tables = larger, table_capacity = capacity;
  return true;
}

PyObject *fw_add_table(PyObject *module, PyObject *arguments) {
  (void)module;
  struct fw_table wanted = {0}, *table;
  PyObject *container;
  int is_sequence;
  if (!PyArg_ParseTuple(arguments, "OO!O!O!Ip", &container, &PyTuple_Type, &wanted.keys,
                        &PyDict_Type, &wanted.numbers, &PyDict_Type, &wanted.numbers_by_id,
                        &wanted.first_slot, &is_sequence))
    return NULL;
  if (!make_room() || !(table = malloc(sizeof wanted))) return PyErr_NoMemory();
  *table = wanted;
  table->type = Py_TYPE(container), table->size = size_of(container);
  table->is_sequence = is_sequence;
  Py_INCREF(table->keys);
  Py_INCREF(table->numbers);
  Py_INCREF(table->numbers_by_id);
  *place_for(tables, table_capacity, container) = (struct place){container, table};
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

static void log_unread_keys(const struct fw_table *table, PyObject *key, fw_pair_logger *log_pair) {
  uint32_t count = (uint32_t)PyTuple_Size(table->keys), start = fw_below(count), logged = 0;
  for (uint32_t i = 0; i < MIN(count, KEYS_DRAWN) && logged < KEYS_LOGGED; i++) {
    uint32_t number = (start + i) % count, slot = table->first_slot + 1 + number;
    if (fw_shared->best[slot]) continue;
    log_pair(slot, key, PyTuple_GetItem(table->keys, number));
    logged++;
  }
}

static inline void touch_cell(uint32_t slot) {
  if (fw_cell_marks[slot] < CELL_BITS) fw_raise_mark(slot, CELL_BITS);
}

void fw_touch_table(struct fw_table *table, PyObject *key, bool by_position, uint32_t site,
                    fw_pair_logger *log_pair) {
  touch_cell(table->first_slot);
  Py_ssize_t number = number_of(table, key, by_position);
  if (number >= 0) touch_cell(table->first_slot + 1 + (uint32_t)number);
  if (fw_log.is_open && (fw_shared->guide & FW_GUIDE_STATIC) &&
      !(by_position && table->is_sequence) && fw_worth_logging(site))
    log_unread_keys(table, key, log_pair);
}
