#pragma once

#include "integration/current_models/api_rules.hpp"

namespace libagent::testing::current_models {

inline constexpr const char* final_text = "It is 3 degrees.";

/// Returns a handler that answers a request with a 400 if the API would, and otherwise plays the model of `rules`:
/// it makes `call` in reply to a user's message, and answers after the result, as `{"total":3}` if JSON is requested.
ScriptedServer::Handler make_strict_handler(const ModelRules& rules, ToolCall call = {"", "add", R"({"a":1,"b":2})"});

/// Returns the rules of `spec`, which must be one of `get_current_models()`.
const ModelRules& get_rules(std::string_view spec);

}  // namespace libagent::testing::current_models
