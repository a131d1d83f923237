# sqlite/ belongs to libagent::sqlite.
libagent_add_library(tools SOURCES . EXCEPT sqlite mcp
  PUBLIC libagent::core libagent::net
  PRIVATE re2::re2 Boost::url)
target_include_directories(libagent_tools PRIVATE ../libagent/src)

libagent_add_library(mcp SOURCES mcp
  PUBLIC libagent::core libagent::net libagent::agent
  PRIVATE Boost::url)
target_include_directories(libagent_mcp PRIVATE . ../libagent/src)
target_compile_definitions(libagent_mcp PRIVATE LIBAGENT_VERSION="${PROJECT_VERSION}")

install(DIRECTORY include/ TYPE INCLUDE)
