#pragma once

#include "support/namespace.hpp"

#include <libagent/core/llm.hpp>

namespace libagent::detail {

/// Adapts a text model to the interface of native tool calls, by writing and reading the ReAct format.
LLM with_react(const LLM& llm);

}  // namespace libagent::detail
