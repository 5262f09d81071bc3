"""The pass that puts probes into LLVM's code."""
