// error: take parameters by value or const reference
#include <libagent/core/make_tool.hpp>

using namespace libagent;

const Tool tool = make_tool("f", "", [](std::string&) {}, arg("text"));
