# Written by `fairwing export`, which only ever adds to it. Each test fails while its bug is there.
#
# Build it alone, or from your project with enable_testing() and add_subdirectory(). Then: ctest -L fuzz
# Alone, it takes clang if there is one, unless CC or CXX is set.
# For a target NAME, these may be set beforehand:
#   FUZZ_NAME_LIBRARIES  your own targets, to link in place of the sources beside the harness.
#                        Build them with -fsanitize=address, or their overflows go unnoticed
#   FUZZ_NAME_SOURCES    the harness
#   FUZZ_NAME_FLAGS      for the compiler and the linker
#   FUZZ_NAME_PROGRAM    for a whole program, a build of it with a sanitizer
cmake_minimum_required(VERSION 3.15)

# Clang found these bugs, and gcc lacks some of its checks. It may be installed with no sanitizers.
function(fuzz_prefer_clang)
  set(probe "${CMAKE_CURRENT_BINARY_DIR}/fuzz_probe")
  file(WRITE "${probe}.c" "int main(void) { return 0; }\n")
  set(suffixes "")
  foreach(version RANGE 14 40)
    list(PREPEND suffixes -${version})
  endforeach()
  foreach(suffix "" ${suffixes})
    execute_process(COMMAND clang++${suffix} -fsanitize=address -x c "${probe}.c" -o "${probe}"
      RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
    if(status EQUAL 0)
      set(CMAKE_C_COMPILER clang${suffix} CACHE STRING "")
      set(CMAKE_CXX_COMPILER clang++${suffix} CACHE STRING "")
      return()
    endif()
  endforeach()
endfunction()

if(NOT PROJECT_NAME)
  if("$ENV{CC}$ENV{CXX}${CMAKE_C_COMPILER}${CMAKE_CXX_COMPILER}${CMAKE_TOOLCHAIN_FILE}" STREQUAL "")
    fuzz_prefer_clang()
  endif()
  project(fuzz_regressions C)
endif()
enable_language(C)
enable_testing()

# A harness that exits, even with status 0, never prints the first of these.
set(FUZZ_VERDICT
  PASS_REGULAR_EXPRESSION "every input has passed" FAIL_REGULAR_EXPRESSION "Sanitizer: |: runtime error: ")

function(fuzz_default variable)
  if(NOT DEFINED ${variable})
    set(${variable} "${ARGN}" PARENT_SCOPE)
  endif()
endfunction()

# Sorts a target's flags into `compiling`, `linking` and `libraries`.
function(fuzz_sort_flags name)
  set(first "")
  foreach(flag IN LISTS FUZZ_${name}_FLAGS)
    if(first MATCHES "^-[lL]$")
      list(APPEND libraries "${first}${flag}")
    elseif(first STREQUAL "-Xlinker")
      list(APPEND libraries "-Wl,${flag}")
    elseif(first)
      # As one item, or CMake would drop the first word of a second such flag.
      string(REGEX REPLACE "([\\\"])" "\\\\\\1" flag "${flag}")
      if(first MATCHES "^-[uzT]$|target|sysroot")
        list(APPEND linking "SHELL:${first} \"${flag}\"")
      endif()
      if(NOT first MATCHES "^-[uzT]$")
        list(APPEND compiling "SHELL:${first} \"${flag}\"")
      endif()
    elseif(flag MATCHES "^-([DUILlTuxz]|i(nclude|nclude-pch|macros|system|quote|dirafter|sysroot)|X[a-z]+|mllvm|target|-sysroot|-param)$")
      set(first "${flag}")
      continue()
    elseif(flag MATCHES "^-(l|L|Wl,)|^[^-].*\\.(a|o|so[.0-9]*)$")
      list(APPEND libraries "${flag}")
    elseif(flag MATCHES "^-(fuse-ld=|static|rdynamic$|(no-)?pie$)")
      list(APPEND linking "${flag}")
    elseif(flag MATCHES "^-std=.*\\+\\+|^-stdlib=")
      list(APPEND compiling "$<$<COMPILE_LANGUAGE:CXX>:${flag}>")
    elseif(flag MATCHES "^-std=")
      list(APPEND compiling "$<$<COMPILE_LANGUAGE:C>:${flag}>")
    else()
      list(APPEND compiling "${flag}")
    endif()
    if(NOT first AND flag MATCHES "^-(f|m|stdlib=|-target=|-sysroot=|-coverage)")
      list(APPEND linking "${flag}")
    endif()
    set(first "")
  endforeach()
  foreach(variable compiling linking libraries)
    set(${variable} "${${variable}}" PARENT_SCOPE)
  endforeach()
endfunction()

function(fuzz_executable name sanitizer checks)
  set(target replay_${name}_${sanitizer})
  set(ours -g -O0 -UNDEBUG -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION -fsanitize=${checks} -fno-sanitize-recover=all)
  set(sources ${FUZZ_${name}_SOURCES})
  set(libraries ${sources})
  list(FILTER sources EXCLUDE REGEX "\\.(a|so)$")
  list(FILTER libraries INCLUDE REGEX "\\.(a|so)$")
  set(compiling "")
  set(linking "")
  fuzz_sort_flags(${name})

  # Apart, since a header that the flags include may be C++.
  set(machine ${linking})
  list(FILTER machine INCLUDE REGEX "^-m|target|sysroot")
  add_library(${target}_main OBJECT "${CMAKE_CURRENT_LIST_DIR}/main.c")
  target_compile_options(${target}_main PRIVATE ${ours} ${machine})

  add_executable(${target} $<TARGET_OBJECTS:${target}_main> ${sources})
  target_compile_options(${target} PRIVATE ${ours} ${compiling})
  target_link_options(${target} PRIVATE -fsanitize=${checks} ${linking})
  target_link_libraries(${target} PRIVATE ${libraries} ${FUZZ_${name}_LIBRARIES} m -pthread)
endfunction()
