// error: give one arg(name, doc) for each parameter
#include <libagent/core/make_tool.hpp>

using namespace libagent;

const Tool tool = make_tool("add", "", [](int a, int b) { return a + b; }, arg("a"));
