// The module's functions, which fairwing/python/_probes.pyi describes.
#include "bridge.h"

#include "../coverage/registry.h"
#include "../faults/faults.h"
#include "../faults/results.h"
#include "../faults/stacks.h"
#include "../mutate/backoff.h"
#include "../mutate/custom.h"
#include "../worker/batch.h"
#include "../worker/mutants.h"
#include "../worker/serve.h"
#include <setjmp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

OPTIONAL void __asan_init(void);
OPTIONAL void __lsan_disable(void);
OPTIONAL void __lsan_enable(void);

enum verdict { ALLOWED, REFUSED, COUNTED, REPORTED };

static struct fw_module_row *python_row;
static PyObject *python_function, *python_mutator, *python_crossover;
static PyObject *judge_exception, *name_busy_library;
static PyObject *loose_ends, *pending_ends; // see python/failures/loose_ends.py
static int takes_text;
static jmp_buf back_to_python;

static enum verdict verdict_from(PyObject *answer) {
  if (!answer) {
    PyErr_Print();
    fw_exit(1);
  }
  enum verdict verdict = (enum verdict)PyLong_AsLong(answer);
  Py_DECREF(answer);
  return verdict;
}

static enum verdict judge(PyObject *must_report) {
  PyObject *type, *exception, *traceback;
  PyErr_Fetch(&type, &exception, &traceback);
  PyErr_NormalizeException(&type, &exception, &traceback);
  enum verdict verdict = verdict_from(PyObject_CallFunctionObjArgs(
      judge_exception, exception, traceback ? traceback : Py_None, must_report, NULL));
  Py_XDECREF(type);
  Py_XDECREF(exception);
  Py_XDECREF(traceback);
  return verdict;
}

static void look_for_busy_library(void) {
  PyObject *samples = fw_take_samples();
  if (!samples) return;
  PyObject *path = PyObject_CallFunctionObjArgs(name_busy_library, samples, NULL);
  if (path && PyBytes_Size(path) > 0)
    snprintf(fw_shared->busy_library, sizeof fw_shared->busy_library, "%s", PyBytes_AsString(path));
  PyErr_Clear();
  Py_XDECREF(path);
  Py_DECREF(samples);
}

static int call_python(const uint8_t *data, size_t size) {
  if (fw_shared->request.kind == FW_REQUEST_HAVOC) look_for_busy_library();
  PyObject *input = takes_text
                        ? PyUnicode_DecodeUTF8((const char *)data, (Py_ssize_t)size, "replace")
                        : PyBytes_FromStringAndSize((const char *)data, (Py_ssize_t)size);
  PyObject *result = input ? PyObject_CallFunctionObjArgs(python_function, input, NULL) : NULL;
  Py_XDECREF(input);
  if (result && result != Py_None && PyType_GetSlot(Py_TYPE(result), Py_am_await)) {
    PyObject *awaitable = result;
    result = PyObject_CallMethod(loose_ends, "run_to_end", "(O)", awaitable);
    Py_DECREF(awaitable);
  }
  Py_XDECREF(result);
  PyObject *must_report = fw_shared->request.kind == FW_REQUEST_RUN ? Py_True : Py_False;
  uint64_t skipped = fw_shared->skipped;
  enum verdict verdict = result ? ALLOWED : judge(must_report);
  if (must_report == Py_True || PyList_Size(pending_ends)) {
    enum verdict later = verdict_from(PyObject_CallMethod(loose_ends, "settle", "O", must_report));
    verdict = MAX(verdict, later);
  }
  if (verdict == ALLOWED) {
    if (fw_shared->skipped != skipped) return 0;
    fw_shared->has_returned |= result != NULL;
    fw_shared->refused += !result && !fw_shared->request.observe_only;
    return 0;
  }
  if (verdict == REFUSED) {
    fw_shared->progress.rejected++;
    return 0;
  }
  fw_back_off();
  if (verdict == REPORTED)
    fw_shared->progress.ending = FW_END_EXCEPTION, fw_shared->progress.stop = 1;
  return -1;
}

// Takes the result of a custom mutator or crossover.
static size_t copy_mutant(PyObject *mutant, uint8_t *out, size_t max_size) {
  struct fw_text text =
      mutant && !PyUnicode_Check(mutant) ? fw_text_of(mutant) : (struct fw_text){0};
  if (mutant && !text.bytes) PyErr_SetString(PyExc_TypeError, "it must return bytes");
  if (!text.bytes) {
    PyErr_Print();
    fw_exit(1);
  }
  size_t size = text.size <= max_size ? text.size : 0; // cut short, it would be malformed
  memcpy(out, text.bytes, size);
  Py_DECREF(mutant);
  return size;
}

static size_t mutate_in_python(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
  return copy_mutant(PyObject_CallFunction(python_mutator, "y#nI", data, size, max_size, seed),
                     data, max_size);
}

static size_t cross_in_python(const uint8_t *a, size_t a_size, const uint8_t *b, size_t b_size,
                              uint8_t *out, size_t max_size, unsigned seed) {
  return copy_mutant(
      PyObject_CallFunction(python_crossover, "y#y#nI", a, a_size, b, b_size, max_size, seed), out,
      max_size);
}

#define FUNCTION(name)                                                                             \
  static PyObject *py_##name(PyObject *module __attribute__((unused)),                             \
                             PyObject *arguments __attribute__((unused)))

static void return_to_python(void) { _longjmp(back_to_python, 1); } // it leaves only C's frames

FUNCTION(serve) {
  const char *header;
  Py_ssize_t header_size;
  if (!PyArg_ParseTuple(arguments, "Oppy#OOOOOOO", &python_function, &takes_text,
                        &fw_adds_differences, &header, &header_size, &judge_exception, &loose_ends,
                        &fw_examples_of, &name_busy_library, &fw_value_mutator, &python_mutator,
                        &python_crossover) ||
      !(pending_ends = PyObject_GetAttrString(loose_ends, "pending")))
    return NULL;
  fw_header = (struct fw_header){(const uint8_t *)header, (uint32_t)header_size};
  if (fw_value_mutator != Py_None) fw_mutate_values = fw_call_value_mutator;
  if (python_mutator != Py_None) fw_custom.mutator = mutate_in_python;
  if (python_crossover != Py_None) fw_custom.crossover = cross_in_python;
  if (__lsan_enable) __lsan_enable();
  fw_begin_measuring_depth();
  fw_tear_down = return_to_python;
  if (_setjmp(back_to_python)) Py_RETURN_NONE;
  fw_serve(call_python);
}

FUNCTION(mutate) {
  const char *data;
  Py_ssize_t size, max_size;
  if (!PyArg_ParseTuple(arguments, "y#n", &data, &size, &max_size)) return NULL;
  max_size = MIN(MAX(max_size, 0), 2 * size + 256);
  uint8_t *room = malloc((size_t)MAX(size, max_size) + 1);
  if (!room) return PyErr_NoMemory();
  size =
      (Py_ssize_t)fw_mutate_bytes(memcpy(room, data, (size_t)size), (size_t)size, (size_t)max_size);
  PyObject *mutant = PyBytes_FromStringAndSize((const char *)room, size);
  free(room);
  return mutant;
}

FUNCTION(lock_table) {
  fw_lock_registry();
  return Py_BuildValue("NI",
                       PyMemoryView_FromMemory((char *)fw_registry->python_table,
                                               FW_PYTHON_TABLE_BYTES, PyBUF_WRITE),
                       fw_registry->python_table_bytes);
}

FUNCTION(unlock_table) {
  uint32_t table_bytes, edges, sites;
  if (!PyArg_ParseTuple(arguments, "III", &table_bytes, &edges, &sites)) return NULL;
  __atomic_store_n(&fw_registry->python_table_bytes, table_bytes, __ATOMIC_RELEASE);
  python_row->edge_count = edges, python_row->site_count = sites;
  fw_unlock_registry();
  Py_RETURN_NONE;
}

FUNCTION(slots) {
  return Py_BuildValue("(III)(III)", python_row->first_edge, python_row->first_site,
                       python_row->first_cell, FW_PYTHON_EDGES, FW_PYTHON_SITES, FW_PYTHON_CELLS);
}

FUNCTION(report_descriptor) { return PyLong_FromLong(fw_report_descriptor); }

FUNCTION(is_replayer) { return PyBool_FromLong(fw_shared->is_replayer); }

FUNCTION(wants_results) { return PyBool_FromLong(fw_shared->oracles.wants_results); }

FUNCTION(record_result) {
  const char *label, *bytes;
  int form;
  Py_ssize_t size;
  if (!PyArg_ParseTuple(arguments, "sCy#", &label, &form, &bytes, &size)) return NULL;
  fw_record_result(label, form, bytes, (size_t)size);
  Py_RETURN_NONE;
}

FUNCTION(set_importing) {
  fw_shared->is_importing = arguments == Py_True;
  Py_RETURN_NONE;
}

FUNCTION(count_skipped) {
  fw_shared->skipped += !fw_shared->request.observe_only;
  Py_RETURN_NONE;
}

FUNCTION(call_counts) {
  return PyMemoryView_FromMemory((char *)&fw_shared->calls, sizeof fw_shared->calls, PyBUF_WRITE);
}

FUNCTION(end_with_parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  Py_RETURN_NONE;
}

FUNCTION(renews_fixtures) {
  fw_shared->renews_fixtures |= arguments == Py_True;
  return PyBool_FromLong(fw_shared->renews_fixtures);
}

FUNCTION(start_again) {
  fw_shared->progress.in_target = 0; // no input is to blame
  fw_exit(0);
}

FUNCTION(ask_for_sanitizer) {
  if (__asan_init || fw_shared->wanted_preload[0]) Py_RETURN_NONE;
  const char *path = PyBytes_AsString(arguments);
  if (!path) return NULL;
  snprintf(fw_shared->wanted_preload, sizeof fw_shared->wanted_preload, "%s", path);
  fw_shared->progress.in_target = 0; // no input is to blame
  fw_exit(1);
}

static PyMethodDef functions[] = {
    {"serve", py_serve, METH_VARARGS, NULL},
    {"mutate", py_mutate, METH_VARARGS, NULL},
    {"lock_table", py_lock_table, METH_NOARGS, NULL},
    {"unlock_table", py_unlock_table, METH_VARARGS, NULL},
    {"slots", py_slots, METH_NOARGS, NULL},
    {"report_descriptor", py_report_descriptor, METH_NOARGS, NULL},
    {"is_replayer", py_is_replayer, METH_NOARGS, NULL},
    {"wants_results", py_wants_results, METH_NOARGS, NULL},
    {"record_result", py_record_result, METH_VARARGS, NULL},
    {"set_importing", py_set_importing, METH_O, NULL},
    {"count_skipped", py_count_skipped, METH_NOARGS, NULL},
    {"call_counts", py_call_counts, METH_NOARGS, NULL},
    {"end_with_parent", py_end_with_parent, METH_NOARGS, NULL},
    {"renews_fixtures", py_renews_fixtures, METH_O, NULL},
    {"start_again", py_start_again, METH_NOARGS, NULL},
    {"ask_for_sanitizer", py_ask_for_sanitizer, METH_O, NULL},
    {"edge", fw_new_edge, METH_O, NULL},
    {"operands", fw_new_operands, METH_VARARGS, NULL},
    {"add_table", fw_add_table, METH_VARARGS, NULL},
    {0},
};

PyMODINIT_FUNC PyInit__probes(void) {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_probes", .m_size = -1,
                                   .m_methods = functions};
  struct fw_module_row wanted = {.data_bytes = FW_PYTHON_CELLS};
  if (!fw_shared || !(python_row = fw_claim_row("<python>", FW_MODULE_PYTHON, &wanted))) {
    PyErr_SetString(PyExc_ImportError, "Fairwing's probes load only in a worker");
    return NULL;
  }
  if (__lsan_disable) __lsan_disable(); // what imports allocate is meant to last
  fw_watch_faults();
  return fw_make_probe_types() ? PyModule_Create(&definition) : NULL;
}
