# GoogleTest suites: one program and one CTest test per folder, since a process per case is slow under sanitizers.

set(reports ${CMAKE_CURRENT_BINARY_DIR}/reports)

add_library(test_settings INTERFACE)
target_include_directories(test_settings INTERFACE . ../libagent/src ../providers ../tools)
target_compile_definitions(test_settings INTERFACE
  LIBAGENT_SOURCE_DIR="${PROJECT_SOURCE_DIR}" LIBAGENT_SHARED_DIR="${PROJECT_SOURCE_DIR}/../shared")
target_link_libraries(test_settings INTERFACE
  libagent::libagent libagent::testing libagent_optional GTest::gmock Boost::url OpenSSL::SSL re2::re2
  $<TARGET_NAME_IF_EXISTS:SQLite::SQLite3> $<TARGET_NAME_IF_EXISTS:PostgreSQL::PostgreSQL>)
if(LIBAGENT_WITH_HTTP2)
  target_link_libraries(test_settings INTERFACE nghttp2::nghttp2)
  target_compile_definitions(test_settings INTERFACE LIBAGENT_WITH_HTTP2)
endif()
if(LIBAGENT_SANITIZE)
  target_compile_definitions(test_settings INTERFACE LIBAGENT_SANITIZED)
endif()
if(TARGET libagent_cli)
  target_compile_definitions(test_settings INTERFACE LIBAGENT_CLI="$<TARGET_FILE:libagent_cli>")
  add_dependencies(test_settings libagent_cli)
endif()

# Optimising test bodies costs far more time than it saves. The library under test keeps its own level.
add_library(test_unoptimised INTERFACE)
target_compile_options(test_unoptimised INTERFACE -O0)
target_link_libraries(test_settings INTERFACE test_unoptimised)

libagent_add_precompiled_header(tests HEADERS ${libagent_common_headers} <gmock/gmock.h> <gtest/gtest.h>
                                      LINK GTest::gmock test_unoptimised)

file(GLOB_RECURSE support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support OBJECT ${support_sources})
target_link_libraries(test_support PRIVATE test_settings)
libagent_use_precompiled_header(test_support tests)

# The folder unit/core becomes the target and test unit_core, labelled unit.
function(libagent_add_suite folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  string(REPLACE / _ name ${folder})
  string(REGEX MATCH "^[^/]+" label ${folder})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE test_settings test_support GTest::gmock_main)
  libagent_use_precompiled_header(${name} tests)
  # Reading the system's bundle of roots for each new client would take more CPU than the tests themselves.
  set(program SSL_CERT_FILE=/dev/null $<TARGET_FILE:${name}>)
  if(NOT name STREQUAL fault)
    libagent_add_test(${name} ${label} 600 env ${program} --gtest_output=xml:${reports}/${name}.xml)
    return()
  endif()
  # By far the longest, so it is cut into parts, which start first.
  foreach(part RANGE 2)
    libagent_add_test(${name}_${part} ${label} 600 env GTEST_TOTAL_SHARDS=3 GTEST_SHARD_INDEX=${part}
                      ${program} --gtest_output=xml:${reports}/${name}_${part}.xml)
    set_tests_properties(${name}_${part} PROPERTIES COST 100)
  endforeach()
endfunction()

# CTest cannot see a case that was skipped inside a suite, so each run ends by listing them.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/CTestCustom.cmake @ONLY CONTENT [[
set(CTEST_CUSTOM_PRE_TEST "\"@CMAKE_COMMAND@\" -E rm -rf \"@reports@\"")
set(CTEST_CUSTOM_POST_TEST "\"@CMAKE_COMMAND@\" \"-DREPORTS=@reports@\" -P \"@CMAKE_CURRENT_LIST_DIR@/list_skipped.cmake\"")
]])
