cmake_minimum_required(VERSION 3.25)
project(libagent VERSION 0.1.0 DESCRIPTION "An LLM agent runtime for C++20 services" LANGUAGES CXX)

option(LIBAGENT_BUILD_TESTS "Build libagent's tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(LIBAGENT_BUILD_SAMPLES "Build libagent's samples and command-line program" ${PROJECT_IS_TOP_LEVEL})
option(LIBAGENT_WERROR "Treat warnings in libagent as errors" OFF)
option(LIBAGENT_PRECOMPILE "Precompile the heavy third-party headers" OFF)
option(LIBAGENT_COVERAGE "Count the lines that run, with Clang" OFF)
set(LIBAGENT_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

include(GNUInstallDirs)
include(libagent/cmake/compiler.cmake)
include(third_party/dependencies.cmake)
include(libagent/cmake/targets.cmake)

add_subdirectory(libagent)
add_subdirectory(providers)
add_subdirectory(tools)

add_library(libagent INTERFACE)
add_library(libagent::libagent ALIAS libagent)
target_link_libraries(libagent INTERFACE
  libagent::mcp libagent::agent libagent::agui libagent::providers libagent::tools libagent::net libagent::core)

include(libagent/cmake/install.cmake)

if(LIBAGENT_BUILD_SAMPLES)
  add_subdirectory(samples)
endif()
if(LIBAGENT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
