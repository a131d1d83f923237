// error: a hook returns nothing
#include <libagent/core/hooks.hpp>

using namespace libagent;

const Hooks hooks{.before_tool = [](ToolUse&) { return false; }};
