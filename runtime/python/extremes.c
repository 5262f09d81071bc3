// The extremes of Python code: how deep a recursion is, and how long a text that becomes a number.
#include "bridge.h"

#include "../coverage/extremes.h"

enum { DEEPEST = 1 << 20 }; // frames

static PyObject *get_frame;
static long base_depth; // of the worker's own frames

// sys._getframe walks the stack without making an object of each frame.
static bool is_as_deep_as(long depth) {
  PyObject *frame = PyObject_CallFunction(get_frame, "l", base_depth + depth - 1);
  if (!frame) PyErr_Clear();
  Py_XDECREF(frame);
  return frame != NULL;
}

static long depth_from(long least) {
  long most = 2 * least;
  while (most < DEEPEST && is_as_deep_as(most)) least = most, most *= 2;
  while (most - least > 1) {
    long middle = (least + most) / 2;
    *(is_as_deep_as(middle) ? &least : &most) = middle;
  }
  return least;
}

void fw_begin_measuring_depth(void) {
  get_frame = Py_XNewRef(PySys_GetObject("_getframe"));
  if (get_frame) base_depth = depth_from(1);
}

void fw_note_depth(uint32_t site) {
  uint16_t *mark = &fw_shared->live[site];
  bool is_exact = fw_shared->request.kind == FW_REQUEST_PEAKS;
  if (!get_frame || (!is_exact && *mark >= 20)) return;
  long least = is_exact ? 1 : 1L << *mark; // a mark is a number of bits
  if (is_as_deep_as(least)) fw_note_extreme((uint64_t)depth_from(least), FW_SITE_DEPTH, mark, site);
}

void fw_note_length(uint32_t site, PyObject *text) {
  if (!PyUnicode_CheckExact(text) && !PyBytes_CheckExact(text)) return;
  uint16_t *mark = &fw_shared->live[site];
  uint64_t length = (uint64_t)PyObject_Size(text);
  if (fw_shared->request.kind == FW_REQUEST_PEAKS || (*mark < 64 && length >> *mark))
    fw_note_extreme(length, FW_SITE_COPY, mark, site);
}
