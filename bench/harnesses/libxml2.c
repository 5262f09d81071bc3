// Parses the input as an XML document and builds its tree.

#include <stdint.h>

#include <libxml/parser.h>

// libxml2 seeds its hash tables from the clock, which would make coverage vary between runs.
int stub_rand_r(unsigned *state) { return 12345; }

static xmlParserInputPtr refuse_entity(const char *url, const char *id, xmlParserCtxtPtr parser) {
  return NULL;
}

static void ignore_error(void *context, const char *format, ...) {}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  xmlInitParser();
  xmlSetExternalEntityLoader(refuse_entity);
  xmlSetGenericErrorFunc(NULL, ignore_error);
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  int options = XML_PARSE_NONET | XML_PARSE_NOERROR | XML_PARSE_NOWARNING;
  xmlFreeDoc(xmlReadMemory((const char *)data, (int)size, NULL, NULL, options));
  xmlResetLastError();
  return 0;
}
