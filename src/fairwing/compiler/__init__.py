"""fairwing-cc: clang, with an instrumentation pass written on LLVM's C API."""
