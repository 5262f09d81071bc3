// Hands a mutant, and perhaps the operands of a comparison, to the mutator of typed values.
#include "bridge.h"

#include "../mutate/encodings.h"
#include "../mutate/operands.h"

PyObject *fw_value_mutator;

static double double_from(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static PyObject *as_tuple(const struct fw_operands *pair) {
  if (!pair->shape)
    return Py_BuildValue("y#y#", pair->seen, (Py_ssize_t)pair->seen_size, pair->wanted,
                         (Py_ssize_t)pair->wanted_size);
  uint64_t seen = fw_operand(pair->seen), wanted = fw_operand(pair->wanted);
  if (pair->shape & FW_ORDERED) wanted += (uint64_t)fw_below(3) - 1;
  return pair->shape & FW_REAL ? Py_BuildValue("dd", double_from(seen), double_from(wanted))
                               : Py_BuildValue("LL", (long long)seen, (long long)wanted);
}

bool fw_call_value_mutator(struct fw_mutant *mutant, const struct fw_operands *pair) {
  PyObject *result =
      PyObject_CallFunction(fw_value_mutator, "y#IN", mutant->bytes, (Py_ssize_t)mutant->size,
                            (unsigned)fw_random(), pair ? as_tuple(pair) : Py_BuildValue(""));
  if (!result) {
    PyErr_Print();
    fw_shared->progress.ending = FW_END_GAVE_UP;
    fw_exit(1);
  }
  struct fw_text text = fw_text_of(result);
  bool fits = text.bytes && text.size <= MAX(mutant->limit, mutant->size);
  if (fits) { // the mask and the lengths were of the bytes as they stood
    uint32_t same = 0;
    while (same < MIN(text.size, mutant->size) && text.bytes[same] == mutant->bytes[same]) same++;
    if (mutant->lengths) mutant->lengths->count = 0;
    mutant->mask = NULL, mutant->lengths = NULL, mutant->size = (uint32_t)text.size;
    memcpy(mutant->bytes, text.bytes, text.size);
    fw_touch(mutant, same, 1);
  }
  Py_DECREF(result);
  return fits;
}
