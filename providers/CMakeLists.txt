libagent_add_library(providers SOURCES .
  PUBLIC libagent::core libagent::net
  PRIVATE re2::re2 Boost::url)
target_include_directories(libagent_providers PRIVATE ../libagent/src)

install(DIRECTORY include/ TYPE INCLUDE)
