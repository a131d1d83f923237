# A directory of src/support is compiled into the lowest target that has its dependencies.
libagent_add_library(core SOURCES src/core src/support/async src/support/json src/support/posix src/support/schema
                                  src/support/store src/support/text
  PUBLIC Boost::json Boost::headers Threads::Threads
  PRIVATE re2::re2 Boost::url)

libagent_add_library(agent SOURCES src/agent
  PUBLIC libagent::core
  PRIVATE re2::re2)

if(NOT LIBAGENT_WITH_HTTP2)
  set(http2_directories src/net/client/http2 src/testing/server/http2)
endif()

libagent_add_library(net SOURCES src/net src/support/http EXCEPT ${http2_directories}
  PUBLIC libagent::core
  PRIVATE OpenSSL::SSL Boost::url)

libagent_add_library(agui SOURCES src/agui
  PUBLIC libagent::core)

libagent_add_library(testing SOURCES src/testing EXCEPT ${http2_directories}
  PUBLIC libagent::core libagent::net
  PRIVATE OpenSSL::SSL)

if(LIBAGENT_WITH_HTTP2)
  foreach(target libagent_net libagent_testing)
    target_link_libraries(${target} PRIVATE nghttp2::nghttp2)
    target_compile_definitions(${target} PRIVATE LIBAGENT_WITH_HTTP2)
  endforeach()
endif()

# What the two SQL stores share. Hosts do not link it themselves.
if(LIBAGENT_WITH_SQLITE OR LIBAGENT_WITH_POSTGRESQL)
  libagent_add_library(sql SOURCES src/support/sql
    PUBLIC libagent::core)
endif()
if(TARGET libagent::sql)
  set(shared_sql libagent::sql)
endif()

if(LIBAGENT_WITH_SQLITE)
  libagent_add_library(sqlite OPTIONAL SOURCES src/store/sqlite src/support/sqlite ../tools/sqlite
    PUBLIC libagent::core
    PRIVATE ${shared_sql} SQLite::SQLite3)
  target_include_directories(libagent_sqlite PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/tools/include>
                                             PRIVATE ../tools)
endif()

if(LIBAGENT_WITH_POSTGRESQL)
  libagent_add_library(postgresql OPTIONAL SOURCES src/store/postgresql
    PUBLIC libagent::core
    PRIVATE ${shared_sql} PostgreSQL::PostgreSQL)
endif()

if(LIBAGENT_WITH_OTEL)
  libagent_add_library(otel OPTIONAL SOURCES src/otel
    PUBLIC libagent::core opentelemetry-cpp::api)
endif()

install(DIRECTORY include/ TYPE INCLUDE)
