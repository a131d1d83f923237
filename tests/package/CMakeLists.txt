# A program can link an instrumented library only if it is instrumented too.
if(NOT LIBAGENT_SANITIZE AND NOT LIBAGENT_COVERAGE)
  libagent_add_test(package_archive package 600
                    env CXX=${CMAKE_CXX_COMPILER} ${CMAKE_CURRENT_SOURCE_DIR}/from-archive ${PROJECT_BINARY_DIR})
endif()
if(NOT LIBAGENT_TEST_ALL)
  return()
endif()

foreach(way find_package add_subdirectory fetch_content)
  libagent_add_test(package_${way} package 1200
                    env CXX=${CMAKE_CXX_COMPILER} "CMAKE_GENERATOR=${CMAKE_GENERATOR}" Boost_DIR=${Boost_DIR}
                    ${CMAKE_CURRENT_SOURCE_DIR}/consume ${way} ${PROJECT_BINARY_DIR})
  # Each is a parallel build. Taking turns also lets the last reuse what the one before it left in ccache.
  set_tests_properties(package_${way} PROPERTIES RUN_SERIAL ON SKIP_RETURN_CODE 77)
endforeach()

if(LIBAGENT_WITH_SQLITE)
  libagent_add_test(package_tutorial package 600 env CXX=${CMAKE_CXX_COMPILER} Boost_DIR=${Boost_DIR}
                    ${CMAKE_CURRENT_SOURCE_DIR}/tutorial ${PROJECT_BINARY_DIR})
endif()

# Never built here. It gives clang-tidy the flags for these two.
add_library(package_sources OBJECT EXCLUDE_FROM_ALL consumer/main.cpp consumer/host.cpp)
target_link_libraries(package_sources PRIVATE libagent::libagent libagent::testing)
set_target_properties(package_sources PROPERTIES UNITY_BUILD OFF)
