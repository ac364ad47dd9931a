# How every target is compiled, and where it lands.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "Skald needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
                      "Name another in CXX, and remove ${CMAKE_BINARY_DIR}.")
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF) # There are none, and scanned sources are left out of unity builds.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON) # For libraries that are not where the system keeps them.

# A target's sources are compiled, and linted, a few at a time, so that the standard headers are read far less often.
# Names in unnamed namespaces must therefore differ within a target.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON) # Not in the cache, where it would reach a project that includes this one.
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)

find_program(ccache ccache)
if(ccache AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${ccache})
endif()

if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2)
endif()
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers)
if(PROJECT_IS_TOP_LEVEL)
  add_compile_options(-Werror)
endif()
add_compile_options(-fstack-protector-strong -fstack-clash-protection)
add_link_options(LINKER:--as-needed,-z,relro,-z,now)

# For the code that every message passes through. GCC stops inlining once a unit has grown by 40%, which in a unity
# build leaves even the smallest accessors as calls.
function(skald_hot target)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT SKALD_SANITIZE)
    target_compile_options(${target} PRIVATE
      -fno-plt --param=inline-unit-growth=300 --param=max-inline-insns-single=150 --param=max-inline-insns-auto=30)
  endif()
endfunction()

set(SKALD_SANITIZE "" CACHE STRING "address, thread, or empty for none")
if(SKALD_SANITIZE)
  string(REPLACE address address,undefined sanitizers ${SKALD_SANITIZE})
  add_compile_options(-O1 -g1 -fsanitize=${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer
                      $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  add_link_options(-fsanitize=${sanitizers})
endif()

option(SKALD_FUZZ "Instrument everything for libFuzzer, and add the target `fuzzers`. It needs clang++." OFF)
if(SKALD_FUZZ)
  add_compile_options(-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=fuzzer-no-link,address,undefined)
endif()
