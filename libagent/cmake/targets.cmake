# The functions that every folder declares its targets with.

# Makes libagent_pch_<name>, a precompiled header of HEADERS built against the libraries in LINK.
function(libagent_add_precompiled_header name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;LINK")
  if(NOT LIBAGENT_PRECOMPILE)
    return()
  endif()
  set(target libagent_pch_${name})
  file(CONFIGURE OUTPUT ${target}.cpp CONTENT "")
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_compile_options(${target} PRIVATE -fPIC)
  target_link_libraries(${target} PRIVATE Boost::json Boost::headers Threads::Threads ${arg_LINK})
  target_precompile_headers(${target} PRIVATE ${arg_HEADERS})
endfunction()

function(libagent_use_precompiled_header target name)
  if(LIBAGENT_PRECOMPILE)
    # Libraries and programs can share one header only if they agree on this flag.
    target_compile_options(${target} PRIVATE -fPIC)
    target_precompile_headers(${target} REUSE_FROM libagent_pch_${name})
  endif()
endfunction()

set(libagent_common_headers
  <chrono> <functional> <map> <memory> <mutex> <optional> <string> <unordered_map> <variant> <vector>
  <boost/asio/any_io_executor.hpp> <boost/asio/awaitable.hpp> <boost/asio/co_spawn.hpp> <boost/asio/deferred.hpp>
  <boost/asio/experimental/parallel_group.hpp> <boost/asio/io_context.hpp> <boost/asio/ip/tcp.hpp>
  <boost/asio/post.hpp> <boost/asio/steady_timer.hpp> <boost/asio/strand.hpp> <boost/asio/use_awaitable.hpp>
  <boost/describe.hpp> <boost/json.hpp>)
libagent_add_precompiled_header(common HEADERS ${libagent_common_headers})

set(libagent_package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/libagent)

# The optional components that are being built, for our own programs.
add_library(libagent_optional INTERFACE)

# Makes the installed static library libagent::<name> from every .cpp under the folders SOURCES but not under those in
# EXCEPT, if there is any, linked to the libraries in PUBLIC and PRIVATE. Its public headers are in include/ beside the
# calling CMakeLists.txt, and its private ones are included relative to the first component of the first folder.
function(libagent_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "OPTIONAL" "" "SOURCES;EXCEPT;PUBLIC;PRIVATE")
  set(target libagent_${name})
  string(REGEX MATCH "^[^/;]+" private_root "${arg_SOURCES}")
  list(TRANSFORM arg_SOURCES APPEND /*.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${arg_SOURCES})
  foreach(folder IN LISTS arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "^${folder}/")
  endforeach()
  if(NOT sources)
    return()
  endif()

  add_library(${target} STATIC ${sources})
  add_library(libagent::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name} OUTPUT_NAME agent_${name} POSITION_INDEPENDENT_CODE ON)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                       PRIVATE ${private_root})
  target_link_libraries(${target} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  libagent_use_precompiled_header(${target} common)

  # An OPTIONAL library is exported by itself, so that find_package looks for its dependency only on request.
  set(export libagent)
  if(arg_OPTIONAL)
    set(export libagent-${name})
    string(TOUPPER LIBAGENT_WITH_${name} macro)
    target_compile_definitions(${target} INTERFACE ${macro})
    target_link_libraries(libagent_optional INTERFACE ${target})
  endif()
  install(TARGETS ${target} EXPORT ${export} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  if(arg_OPTIONAL)
    install(EXPORT ${export} NAMESPACE libagent:: FILE ${export}-targets.cmake DESTINATION ${libagent_package_dir})
  endif()
endfunction()

# Makes a program that sees libagent as a user does: through its public headers.
function(libagent_add_program target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE libagent::libagent libagent::testing libagent_optional)
  libagent_use_precompiled_header(${target} common)
endfunction()
