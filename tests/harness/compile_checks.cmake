# Tests that only run the compiler's front end: the docs' snippets, each header, and mistakes that must not compile.

# The target is never built. It gathers the flags that a user's program gets.
add_library(test_user_flags INTERFACE)
target_link_libraries(test_user_flags INTERFACE libagent::libagent libagent::testing libagent_optional GTest::gmock)
set(includes "$<FILTER:$<TARGET_PROPERTY:test_user_flags,INTERFACE_INCLUDE_DIRECTORIES>,EXCLUDE,^/usr/include$>")
set(flags_file ${CMAKE_CURRENT_BINARY_DIR}/syntax_only.rsp)
set(components "$<FILTER:$<TARGET_PROPERTY:test_user_flags,INTERFACE_COMPILE_DEFINITIONS>,INCLUDE,^LIBAGENT_WITH_>")
file(GENERATE OUTPUT ${flags_file} CONTENT
  "${CMAKE_CXX_FLAGS} $<$<BOOL:${components}>:-D$<JOIN:${components}, -D>> -std=c++20 -fsyntax-only -isystem \"$<JOIN:$<REMOVE_DUPLICATES:${includes}>,\" -isystem \">\"\n")
set(run_script ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER} -DFLAGS=@${flags_file})

if(NOT LIBAGENT_SANITIZE AND NOT LIBAGENT_COVERAGE)
  libagent_add_test(headers_alone headers 600
    ${CMAKE_CURRENT_LIST_DIR}/compile-headers ${CMAKE_CXX_COMPILER} ${flags_file})
  set_tests_properties(headers_alone PROPERTIES RUN_SERIAL ON)
endif()
if(NOT LIBAGENT_TEST_ALL)
  return()
endif()

file(GLOB mistakes CONFIGURE_DEPENDS compile_fail/*.cpp)
foreach(source IN LISTS mistakes)
  cmake_path(GET source STEM name)
  libagent_add_test(compile_fail_${name} compile_fail 300
    ${run_script} -DSOURCE=${source} -P ${CMAKE_CURRENT_LIST_DIR}/expect_compile_error.cmake)
endforeach()

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
foreach(page IN LISTS pages)
  cmake_path(GET page STEM name)
  libagent_add_test(docs_${name} docs 300
    ${run_script} -DPAGE=${page} -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/docs/${name}.cpp
    -P ${CMAKE_CURRENT_LIST_DIR}/compile_snippets.cmake)
endforeach()
if(NOT LIBAGENT_WITH_OTEL)
  set_tests_properties(docs_tracing PROPERTIES DISABLED ON)
endif()

# The README's program is also built, for an integration test to run. Its generated source is not linted.
set(readme_source ${CMAKE_CURRENT_BINARY_DIR}/readme_program.cpp)
add_custom_command(OUTPUT ${readme_source} DEPENDS ${PROJECT_SOURCE_DIR}/README.md
  COMMAND ${CMAKE_COMMAND} -DPAGE=${PROJECT_SOURCE_DIR}/README.md -DOUTPUT=${readme_source}
          -P ${CMAKE_CURRENT_LIST_DIR}/compile_snippets.cmake)
add_executable(readme_program ${readme_source})
target_link_libraries(readme_program PRIVATE libagent::libagent test_unoptimised)
set_target_properties(readme_program PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)
target_compile_definitions(integration PRIVATE LIBAGENT_README_PROGRAM="$<TARGET_FILE:readme_program>")
add_dependencies(integration readme_program)
