#pragma once

#include <libagent/core/llm.hpp>

namespace libagent::detail {

/// Structured output for a model that has none: offers the schema as a tool, and returns its call as the text.
boost::asio::awaitable<Reply> complete_with_output_tool(BaseLLM& model, Request request, ReplyObserver& observer);

}  // namespace libagent::detail
