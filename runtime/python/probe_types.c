// Probes are constants of the instrumented code, and an operator runs them: that is cheaper than a
// call, needs no name in the target's namespace, and adds no frame.
#include "bridge.h"

#include "../coverage/observations.h"
#include "../coverage/operand_log.h"

struct edge {
  PyObject_HEAD uint8_t *counter;
};

struct observer {
  struct fw_observer common;
  struct fw_table *table; // of the container that is about to be indexed, or NULL
};

struct operand {
  PyObject_HEAD struct observer *observer;
  uint32_t position;
};

static PyTypeObject *edge_type, *operand_type, *pattern_type;

static inline void count_edge(PyObject *self) {
  uint8_t *counter = ((struct edge *)self)->counter;
  *counter += *counter < UINT8_MAX - 1;
}

// `-edge or x` and `+edge and x` are both x.
static PyObject *count_as_false(PyObject *self) {
  count_edge(self);
  Py_RETURN_FALSE;
}

static PyObject *count_as_true(PyObject *self) {
  count_edge(self);
  Py_RETURN_TRUE;
}

static bool is_pattern(PyObject *value) {
  PyObject *owner = PyCFunction_Check(value) ? PyCFunction_GetSelf(value) : value;
  return owner && Py_TYPE(owner) == pattern_type;
}

// If a later operand raises, this one stays held. So it must be nothing that has a finaliser.
static bool is_worth_holding(const struct fw_observer *observer, uint32_t position,
                             PyObject *value) {
  return fw_is_plain(value, 2) || PyByteArray_CheckExact(value) ||
         (observer->kind == FW_MATCHES && position == 0 && is_pattern(value));
}

// Needs only the container's table, and so does not hold the container.
static void note_index(struct observer *state, uint32_t position, PyObject *value) {
  struct fw_table *table = state->table;
  state->table = position == 0 ? fw_table_of(value) : NULL;
  if (position == 1 && fw_is_observing() && PyLong_CheckExact(value))
    fw_observe_numbers(state->common.first_site, PyLong_AsUnsignedLongLongMask(value), 0, 64);
  if (position == 1 && table)
    fw_touch_table(table, value, true, state->common.first_site, fw_log_objects);
}

// `operand[x]` is x. The last operand of an operation sets off the observation.
static PyObject *pass_through(PyObject *self, PyObject *value) {
  struct fw_observer *observer = &((struct operand *)self)->observer->common;
  uint32_t position = ((struct operand *)self)->position;
  if (observer->kind == FW_INDEXES) {
    note_index(((struct operand *)self)->observer, position, value);
    return Py_NewRef(value);
  }
  if (observer->kind == FW_MATCHES && !fw_log.is_open) return Py_NewRef(value);
  if (position + 1 < observer->operand_count) {
    PyObject *stale = observer->held[position];
    observer->held[position] =
        is_worth_holding(observer, position, value) ? Py_NewRef(value) : NULL;
    Py_XDECREF(stale);
    return Py_NewRef(value);
  }
  PyObject *operands[FW_MAX_OPERANDS] = {NULL};
  bool is_whole = true;
  for (uint32_t i = 0; i < position; i++) {
    is_whole &= (operands[i] = observer->held[i]) != NULL;
    observer->held[i] = NULL;
  }
  operands[position] = value;
  if (is_whole) fw_observe(observer, operands);
  for (uint32_t i = 0; i < position; i++) Py_XDECREF(operands[i]);
  return Py_NewRef(value);
}

bool fw_make_probe_types(void) {
  static PyType_Slot edge_slots[] = {
      {Py_nb_negative, count_as_false}, {Py_nb_positive, count_as_true}, {0}};
  static PyType_Slot operand_slots[] = {{Py_mp_subscript, pass_through}, {0}};
  const unsigned flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION;
  edge_type = (PyTypeObject *)PyType_FromSpec(
      &(PyType_Spec){"fairwing.Edge", sizeof(struct edge), 0, flags, edge_slots});
  operand_type = (PyTypeObject *)PyType_FromSpec(
      &(PyType_Spec){"fairwing.Operand", sizeof(struct operand), 0, flags, operand_slots});
  PyObject *re = edge_type && operand_type ? PyImport_ImportModule("re") : NULL;
  pattern_type = re ? (PyTypeObject *)PyObject_GetAttrString(re, "Pattern") : NULL;
  Py_XDECREF(re);
  return pattern_type;
}

PyObject *fw_new_edge(PyObject *module, PyObject *slot) {
  (void)module;
  struct edge *edge = PyObject_New(struct edge, edge_type);
  if (edge) edge->counter = &fw_shared->counters[PyLong_AsSize_t(slot) % FW_FIRST_SITE_SLOT];
  return (PyObject *)edge;
}

// The observer and its constants are never freed, since code is hardly ever unloaded.
PyObject *fw_new_operands(PyObject *module, PyObject *arguments) {
  (void)module;
  struct fw_observer wanted = {0};
  struct observer *observer;
  PyObject *constants;
  if (!PyArg_ParseTuple(arguments, "IIIIO!", &wanted.kind, &wanted.first_site, &wanted.site_count,
                        &wanted.operand_count, &PyTuple_Type, &constants))
    return NULL;
  size_t count = (size_t)PyTuple_Size(constants);
  if (!(observer = malloc(sizeof *observer + count * sizeof constants))) return PyErr_NoMemory();
  wanted.constants = (PyObject **)(observer + 1);
  *observer = (struct observer){.common = wanted};
  for (size_t i = 0; i < count; i++)
    wanted.constants[i] = Py_NewRef(PyTuple_GetItem(constants, (Py_ssize_t)i));
  PyObject *operands = PyTuple_New(wanted.operand_count);
  for (uint32_t i = 0; operands && i < wanted.operand_count; i++) {
    struct operand *operand = PyObject_New(struct operand, operand_type);
    if (!operand) return NULL;
    operand->observer = observer, operand->position = i;
    PyTuple_SetItem(operands, i, (PyObject *)operand);
  }
  return operands;
}
