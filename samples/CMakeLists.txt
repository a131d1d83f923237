file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(samples_support STATIC ${support_sources})
target_include_directories(samples_support PUBLIC .)
target_link_libraries(samples_support PUBLIC libagent::libagent libagent::testing CLI11::CLI11)
libagent_use_precompiled_header(samples_support common)

# Each sample runs on one thread, so ThreadSanitizer would add only build time.
if(NOT LIBAGENT_SANITIZE STREQUAL thread)
  file(GLOB samples CONFIGURE_DEPENDS *.cpp)
endif()
foreach(source IN LISTS samples)
  cmake_path(GET source STEM name)
  libagent_add_program(sample_${name} ${source})
  target_link_libraries(sample_${name} PRIVATE samples_support)
  set_property(GLOBAL APPEND PROPERTY libagent_samples sample_${name})
endforeach()

if(samples)
  add_dependencies(sample_mcp_client sample_mcp_server)
endif()

add_subdirectory(service)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
libagent_add_program(libagent_cli ${cli_sources})
set_target_properties(libagent_cli PROPERTIES OUTPUT_NAME libagent)
target_compile_definitions(libagent_cli PRIVATE LIBAGENT_VERSION="${PROJECT_VERSION}")
target_link_libraries(libagent_cli PRIVATE samples_support)
install(TARGETS libagent_cli)
