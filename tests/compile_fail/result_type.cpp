// error: this tool's result has no JSON form
#include <libagent/core/make_tool.hpp>

using namespace libagent;

struct Undescribed {};

const Tool tool = make_tool("f", "", []() -> boost::asio::awaitable<Undescribed> { co_return Undescribed(); });
