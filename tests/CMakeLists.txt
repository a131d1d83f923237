# Registers a test that runs the rest of the arguments as a command, cut off from the user's keys and proxies.
function(libagent_add_test name label timeout)
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/harness/isolate ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT ${timeout})
endfunction()

include(harness/suites.cmake)

file(GLOB suite_folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} unit/*)
list(APPEND suite_folders integration conformance conversations fault fuzz)
if(NOT LIBAGENT_WITH_SQLITE OR NOT LIBAGENT_WITH_POSTGRESQL)
  list(REMOVE_ITEM suite_folders unit/store unit/control conversations fault)
endif()
if(NOT LIBAGENT_WITH_OTEL)
  list(REMOVE_ITEM suite_folders unit/otel)
endif()
foreach(folder IN LISTS suite_folders)
  libagent_add_suite(${folder})
endforeach()

# A long run of random conversations spends much of its time in the test's own server and oracle. This option follows
# the -O0 of test_settings on the command line.
if(TARGET conversations)
  add_library(test_optimised INTERFACE)
  target_compile_options(test_optimised INTERFACE $<$<CONFIG:Release>:-O1>)
  target_link_libraries(conversations PRIVATE test_optimised)
endif()

if(LIBAGENT_WITH_OTEL)
  find_package(opentelemetry-cpp CONFIG REQUIRED COMPONENTS sdk exporters_in_memory)
  add_library(test_otel_sdk INTERFACE)
  target_link_libraries(test_otel_sdk INTERFACE
    opentelemetry-cpp::trace opentelemetry-cpp::metrics opentelemetry-cpp::in_memory_span_exporter)
  # The SDK may need a newer C++ library than the compiler's, which it then brings for run time.
  target_link_options(test_otel_sdk INTERFACE LINKER:--allow-shlib-undefined)
  target_link_libraries(unit_otel PRIVATE test_otel_sdk)
endif()

add_subdirectory(mcp)

libagent_add_test(layers layers 60 ${CMAKE_CURRENT_SOURCE_DIR}/harness/check-layers)
libagent_add_test(layers_self_test layers 60 ${CMAKE_CURRENT_SOURCE_DIR}/harness/check-layers-test)

if(LIBAGENT_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer fuzz/entry.cpp fuzz/targets.cpp)
  target_link_libraries(fuzzer PRIVATE test_settings test_support)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

get_property(samples GLOBAL PROPERTY libagent_samples)
foreach(sample IN LISTS samples)
  libagent_add_test(${sample} samples 120 $<TARGET_FILE:${sample}>)
endforeach()

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 16)
  add_subdirectory(reflection)
endif()

option(LIBAGENT_TEST_ALL "Also the benchmarks, and the tests of the docs and the package, which are costly to build" ON)
include(harness/compile_checks.cmake)
add_subdirectory(package)
if(LIBAGENT_TEST_ALL)
  add_subdirectory(bench)
  add_subdirectory(sdk_types)
  if(TARGET service_parts)
    add_subdirectory(service)
  endif()
endif()
