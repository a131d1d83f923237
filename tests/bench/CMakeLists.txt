file(GLOB drivers CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS drivers)
  cmake_path(GET source STEM name)
  libagent_add_program(bench_${name} ${source})
endforeach()

add_executable(bench_floor floor/floor.cpp)
target_compile_features(bench_floor PRIVATE cxx_std_20)
target_link_libraries(bench_floor PRIVATE OpenSSL::SSL)

add_library(bench_databases STATIC ../support/postgres_server.cpp ../support/server_directory.cpp ../support/process.cpp)
target_include_directories(bench_databases PUBLIC . .. PRIVATE ../../libagent/src)
target_link_libraries(bench_databases PUBLIC libagent::core libagent_optional
  $<TARGET_NAME_IF_EXISTS:PostgreSQL::PostgreSQL> $<TARGET_NAME_IF_EXISTS:SQLite::SQLite3>)
target_link_libraries(bench_control PRIVATE bench_databases)
target_link_libraries(bench_durable PRIVATE bench_databases)
target_link_libraries(bench_session_media PRIVATE bench_databases)

libagent_add_program(bench_features features/main.cpp features/wire_rows.cpp features/local_rows.cpp)
target_link_libraries(bench_features PRIVATE bench_databases)
if(TARGET test_otel_sdk)
  target_compile_definitions(bench_features PRIVATE LIBAGENT_BENCH_OTEL)
  target_link_libraries(bench_features PRIVATE test_otel_sdk)
endif()
