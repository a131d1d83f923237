# How our own code is compiled. All of it is scoped to this project's directories, so none of it reaches a host.

set(CMAKE_CXX_EXTENSIONS OFF)

# Most of a source file's compile time goes to Asio's templates, which a unity build instantiates once per batch.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
if(NOT DEFINED CMAKE_UNITY_BUILD_BATCH_SIZE)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
endif()

add_compile_options(-Wall -Wextra -Wpedantic)
if(LIBAGENT_WERROR)
  add_compile_options(-Werror)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(
    -Wno-mismatched-new-delete # misfires on the frames of Asio's coroutines
    -Wno-subobject-linkage     # takes the sources of a unity build for headers
    -Wno-tsan)                 # Asio uses fences
  if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    add_compile_options(-Wno-restrict) # misfires on "text" + std::string when optimising
  endif()
  # Position-independent code would otherwise inline none of our own functions.
  add_compile_options($<$<CONFIG:Release,RelWithDebInfo>:-fno-semantic-interposition>)
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 19)
  add_compile_options(-Wno-deprecated-declarations) # fires inside libstdc++ 12's own stable_sort
endif()

if(LIBAGENT_COVERAGE)
  set(counting -fprofile-instr-generate=${PROJECT_BINARY_DIR}/profiles/%m.profraw)
  add_compile_options(${counting} -fcoverage-mapping)
  add_link_options(${counting})
endif()

if(LIBAGENT_SANITIZE)
  add_compile_options(-fsanitize=${LIBAGENT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${LIBAGENT_SANITIZE})
endif()

# The build type, the compiler cache and the linker are the host's choice when there is one.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

find_program(LIBAGENT_CCACHE ccache)
if(LIBAGENT_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # Without these two allowances ccache caches nothing that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${LIBAGENT_CCACHE})
endif()

include(CheckLinkerFlag)
foreach(linker mold gold)
  check_linker_flag(CXX -fuse-ld=${linker} LIBAGENT_HAVE_${linker})
  if(LIBAGENT_HAVE_${linker} AND NOT CMAKE_EXE_LINKER_FLAGS MATCHES "-fuse-ld")
    add_link_options(-fuse-ld=${linker})
    break()
  endif()
endforeach()
