# A user's project, which gets libagent in the way that WAY names.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(WAY STREQUAL "find_package")
  find_package(libagent 0.1 REQUIRED COMPONENTS testing)
elseif(WAY STREQUAL "add_subdirectory")
  add_subdirectory(${LIBAGENT} _deps/libagent-build)
else()
  include(FetchContent)
  FetchContent_Declare(libagent GIT_REPOSITORY ${LIBAGENT} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(libagent)
endif()

if(LIBAGENT_BUILD_TESTS OR LIBAGENT_BUILD_SAMPLES OR TARGET test_settings OR TARGET sample_agent)
  message(FATAL_ERROR "libagent builds its tests or samples as a subproject.")
endif()
if(CMAKE_BUILD_TYPE)
  message(FATAL_ERROR "libagent chose the host's build type.")
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE libagent::libagent libagent::testing)
