// Probes are constants of the instrumented code, and an operator runs them: that is cheaper than a
// call, needs no name in the target's namespace, and adds no frame.
#include "bridge.h"

#include "../operands.h"

struct edge {
  PyObject_HEAD uint8_t *counter;
};

struct operand {
  PyObject_HEAD struct fw_observer *observer;
  uint32_t position;
};

static PyTypeObject *edge_type, *operand_type;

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

// Holding on to anything else could delay its finaliser.
static bool is_worth_holding(const struct fw_observer *observer, uint32_t position,
                             PyObject *value) {
  if (observer->kind == FW_INDEXES) return fw_table_of(value);
  if (observer->kind == FW_MATCHES && position == 0) return true; // only for a logged run
  return fw_is_plain(value, 2) || PyByteArray_CheckExact(value) ||
         (observer->kind == FW_IS_IN && fw_table_of(value));
}

// `operand[x]` is x. The last operand of an operation sets off the observation.
static PyObject *pass_through(PyObject *self, PyObject *value) {
  struct fw_observer *observer = ((struct operand *)self)->observer;
  uint32_t position = ((struct operand *)self)->position;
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
  return edge_type && operand_type;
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
  struct fw_observer wanted = {0}, *observer;
  PyObject *constants;
  if (!PyArg_ParseTuple(arguments, "IIIIO!", &wanted.kind, &wanted.first_site, &wanted.site_count,
                        &wanted.operand_count, &PyTuple_Type, &constants))
    return NULL;
  size_t count = (size_t)PyTuple_Size(constants);
  if (!(observer = malloc(sizeof wanted + count * sizeof constants))) return PyErr_NoMemory();
  *observer = wanted;
  observer->constants = (PyObject **)(observer + 1);
  for (size_t i = 0; i < count; i++)
    observer->constants[i] = Py_NewRef(PyTuple_GetItem(constants, (Py_ssize_t)i));
  PyObject *operands = PyTuple_New(wanted.operand_count);
  for (uint32_t i = 0; operands && i < wanted.operand_count; i++) {
    struct operand *operand = PyObject_New(struct operand, operand_type);
    if (!operand) return NULL;
    operand->observer = observer, operand->position = i;
    PyTuple_SetItem(operands, i, (PyObject *)operand);
  }
  return operands;
}
