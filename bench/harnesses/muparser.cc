// Evaluates the input as a formula in two variables.
#include <cstdint>
#include <string>

#include "muParser.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  mu::value_type a = 1, b = 2;
  try {
    mu::Parser parser;
    parser.DefineVar("a", &a);
    parser.DefineVar("b", &b);
    parser.SetExpr(std::string(data, data + size));
    parser.Eval();
  } catch (const mu::Parser::exception_type &) { // it is no formula
  }
  return 0;
}
