# libagent's side of the conformance suite, the interop tests and the benchmark; also the unit tests' child process.
file(GLOB sources CONFIGURE_DEPENDS peer/*.cpp)
libagent_add_program(mcp_peer ${sources})

target_compile_definitions(unit_mcp PRIVATE LIBAGENT_MCP_PEER="$<TARGET_FILE:mcp_peer>")
add_dependencies(unit_mcp mcp_peer)
