// error: a constraint does not suit its parameter
#include <libagent/core/make_tool.hpp>

using namespace libagent;

const Tool tool = make_tool("f", "", [](int) {}, arg("days").pattern("^1"));
