// error: a tool needs one fixed signature
#include <libagent/core/make_tool.hpp>

using namespace libagent;

const Tool tool = make_tool("f", "", [](auto x) { return x; }, arg("x"));
