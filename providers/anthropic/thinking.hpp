#pragma once

#include "codec/codec.hpp"

namespace libagent::anthropic {

/// Sets `thinking`, `output_config.effort` and `max_tokens`, and removes the fields that conflict with thinking.
void set_thinking(boost::json::object& fields, const Request& request, const ModelSettings& settings,
                  const Target& target);

/// Whether the history's thinking blocks can be sent with these `fields`. A model that binds them rejects a block
/// whose prefix has changed, unless the request tells it to drop such blocks, which only adaptive thinking can do.
bool can_replay_thinking(const boost::json::object& fields, const Target& target);

}  // namespace libagent::anthropic
