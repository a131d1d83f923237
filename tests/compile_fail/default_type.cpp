// error: the default's type does not match
#include <libagent/core/make_tool.hpp>

using namespace libagent;

const Tool tool = make_tool("f", "", [](int) {}, arg("days") = "three");
