cmake_minimum_required(VERSION 3.18)
project(fairwing LANGUAGES C)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|aarch64")
  message(FATAL_ERROR "Fairwing runs on Linux, on x86-64 and AArch64. Use a Linux container here.")
endif()

file(GLOB sources CONFIGURE_DEPENDS runtime/*.c)
list(FILTER sources EXCLUDE REGEX "/module\\.c$") # the user's clang compiles that one

add_library(fairwing STATIC ${sources})
set_target_properties(fairwing PROPERTIES
  C_STANDARD 11 C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
target_compile_definitions(fairwing PRIVATE _GNU_SOURCE)
# Frame pointers let a sanitizer's fast unwinder pass through the runtime.
target_compile_options(fairwing PRIVATE -Wall -Wextra -Wshadow -Wno-psabi -fno-omit-frame-pointer)
# One translation unit, so that the steps of an execution inline into each other, and so that
# its names can be made local.
set_target_properties(fairwing PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(runtime/main.c PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  target_compile_options(fairwing PRIVATE -mpopcnt)
else()
  target_compile_options(fairwing PRIVATE -mno-outline-atomics) # those would need libgcc
endif()

add_custom_command(TARGET fairwing POST_BUILD VERBATIM
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=__fairwing_* --keep-global-symbol=main
          $<TARGET_FILE:fairwing>)

install(TARGETS fairwing ARCHIVE DESTINATION fairwing/_runtime)
install(FILES runtime/module.c runtime/module.h runtime/protocol.h DESTINATION fairwing/_runtime)
