cmake_minimum_required(VERSION 3.26)
project(fairwing LANGUAGES C)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|aarch64")
  message(FATAL_ERROR "Fairwing runs on Linux, on x86-64 and AArch64. Use a Linux container here.")
endif()

# runtime/linked/ is installed as source, for the user's own compiler to build at each link.
file(GLOB core CONFIGURE_DEPENDS runtime/*.c runtime/coverage/*.c runtime/faults/*.c
     runtime/mutate/*.c runtime/worker/*.c runtime/libfuzzer/*.c)
file(GLOB entries CONFIGURE_DEPENDS runtime/entries/*.c)
list(FILTER entries EXCLUDE REGEX "/overrides\\.c$")
set(compiler_hooks runtime/linked/compiler_hooks.c)

# A harness carries this, and is refused where it differs. installation.py works out the same.
set(layout_headers runtime/abi/module.h runtime/abi/protocol.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${layout_headers})
foreach(header ${layout_headers})
  file(SHA256 ${CMAKE_SOURCE_DIR}/${header} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 layout ${hashes})
string(SUBSTRING ${layout} 0 8 layout)

function(configure_runtime target)
  # One translation unit, so that the steps of an execution inline into each other, and so that
  # its names can be made local.
  set_target_properties(${target} PROPERTIES
    C_STANDARD 11 C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE FW_LAYOUT=0x${layout}u)
  # Frame pointers let a sanitizer's fast unwinder pass through the runtime.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-psabi -fno-omit-frame-pointer)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
    target_compile_options(${target} PRIVATE -mpopcnt)
  else()
    target_compile_options(${target} PRIVATE -mno-outline-atomics) # those would need libgcc
  endif()
endfunction()

add_library(fairwing STATIC ${core} ${entries})
configure_runtime(fairwing)
set_source_files_properties(${entries} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_custom_command(TARGET fairwing POST_BUILD VERBATIM
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=__fairwing_* --keep-global-symbol=main
          --keep-global-symbol=LLVMFuzzer* --keep-global-symbol=fairwing_observe*
          $<TARGET_FILE:fairwing>)

add_library(fairwing-first STATIC runtime/entries/overrides.c)
configure_runtime(fairwing-first)

# Makes the calls of a library that is fuzzed from its headers.
file(GLOB calls CONFIGURE_DEPENDS runtime/calls/*.c)
add_library(fairwing-calls STATIC ${calls})
configure_runtime(fairwing-calls)
set_source_files_properties(runtime/calls/allocator.c PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_custom_command(TARGET fairwing-calls POST_BUILD VERBATIM
  COMMAND ${CMAKE_OBJCOPY} --wildcard --localize-symbol=fw_* $<TARGET_FILE:fairwing-calls>)

# The launcher that confines a target. It is a program of its own, and no part of any target.
file(GLOB launcher CONFIGURE_DEPENDS runtime/confine/*.c)
add_executable(fairwing-confine ${launcher})
target_compile_definitions(fairwing-confine PRIVATE _GNU_SOURCE)
target_compile_options(fairwing-confine PRIVATE -Wall -Wextra -Wshadow)

# The probes for Python code need its headers, and rely on its global lock. Without them C and C++
# can still be fuzzed; `fairwing doctor` says what is missing.
find_package(Python COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(OUTPUT_VARIABLE is_free_threaded OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND
  ${Python_EXECUTABLE} -c "import sysconfig; print(sysconfig.get_config_var('Py_GIL_DISABLED') or 0)")
if(Python_Development.SABIModule_FOUND AND NOT is_free_threaded)
  file(GLOB bridge CONFIGURE_DEPENDS runtime/python/*.c)
  python_add_library(_probes MODULE USE_SABI 3.11 ${bridge} ${core} ${compiler_hooks})
  # Left to itself, CMake may pick another of Python 3.15's suffixes. installation.py wants this one.
  set_target_properties(_probes PROPERTIES SUFFIX .abi3.so)
  configure_runtime(_probes)
  set_source_files_properties(${compiler_hooks} PROPERTIES
    SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS "FW_COMMAND=\"\";FW_SYMBOLIZER=\"\"")
  target_link_options(_probes PRIVATE -Wl,-Bsymbolic-functions)
  install(TARGETS _probes LIBRARY DESTINATION fairwing/python)
endif()

install(TARGETS fairwing fairwing-first fairwing-calls ARCHIVE DESTINATION fairwing/_runtime)
install(TARGETS fairwing-confine RUNTIME DESTINATION fairwing/_runtime)
install(DIRECTORY runtime/abi runtime/linked DESTINATION fairwing/_runtime)
