// error: a blocking tool is a plain function without AgentContext&
#include <libagent/core/blocking_tool.hpp>

using namespace libagent;

const Tool tool = make_blocking_tool({}, "f", "", [](AgentContext&) {});
