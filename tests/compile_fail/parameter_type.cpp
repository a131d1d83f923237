// error: this parameter's type has no JSON form
#include <libagent/core/make_tool.hpp>

using namespace libagent;

struct Undescribed {};

const Tool tool = make_tool("f", "", [](Undescribed, int*) {}, arg("a"), arg("b"));
