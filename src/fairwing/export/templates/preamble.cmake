# Written by `fairwing export`, which replaces it. Each test fails while its bug is there.
#
# Build it alone, or from your project with enable_testing() and add_subdirectory(). Then: ctest -L fuzz
# For a target NAME, these may be set beforehand:
#   FUZZ_NAME_LIBRARIES  your own targets, to link in place of the sources beside the harness.
#                        Build them with -fsanitize=address, or their overflows go unnoticed
#   FUZZ_NAME_SOURCES    the harness
#   FUZZ_NAME_FLAGS      for the compiler and the linker
#   FUZZ_NAME_PROGRAM    for a whole program, a build of it with a sanitizer
cmake_minimum_required(VERSION 3.15)
if(NOT PROJECT_NAME)
  project(fuzz_regressions C)
endif()
enable_language(C)
enable_testing()

# A harness that exits, even with status 0, never prints the first of these.
set(FUZZ_VERDICT
  PASS_REGULAR_EXPRESSION "every input has passed" FAIL_REGULAR_EXPRESSION "Sanitizer: |: runtime error: ")

macro(fuzz_default variable)
  if(NOT DEFINED ${variable})
    set(${variable} ${ARGN})
  endif()
endmacro()

function(fuzz_executable name sanitizer checks)
  set(target replay_${name}_${sanitizer})
  set(flags -g -O0 -UNDEBUG -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION -fsanitize=${checks} -fno-sanitize-recover=all)
  set(sources ${FUZZ_${name}_SOURCES})
  set(libraries ${sources})
  list(FILTER sources EXCLUDE REGEX "\\.(a|so)$")
  list(FILTER libraries INCLUDE REGEX "\\.(a|so)$")
  add_executable(${target} "${CMAKE_CURRENT_LIST_DIR}/main.c" ${sources})
  foreach(flag IN LISTS FUZZ_${name}_FLAGS)
    if(flag MATCHES "^-(l|L|Wl,)")
      list(APPEND libraries "${flag}")
    elseif(flag MATCHES "^-std=.*\\+\\+")
      list(APPEND flags "$<$<COMPILE_LANGUAGE:CXX>:${flag}>")
    elseif(flag MATCHES "^-std=")
      list(APPEND flags "$<$<COMPILE_LANGUAGE:C>:${flag}>")
    else()
      list(APPEND flags "${flag}")
    endif()
  endforeach()
  target_compile_options(${target} PRIVATE ${flags})
  target_link_libraries(${target} PRIVATE ${libraries} ${FUZZ_${name}_LIBRARIES} m -pthread -fsanitize=${checks})
endfunction()
