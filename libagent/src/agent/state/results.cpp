#include "agent/state/results.hpp"

namespace libagent::detail {

Action make_action(const ToolCall& call, std::size_t max_depth) {
  auto arguments = parse_json(call.arguments, max_depth);
  return {call.id, call.name, arguments ? std::move(*arguments) : json::string(call.arguments)};
}

Observation make_observation(const ToolResult& result, std::exception_ptr error) {
  Observation observation{result.call_id, result.name, result_text(result.content)};
  if (result.is_error) observation.error = error ? error : std::make_exception_ptr(ToolError(observation.text));
  return observation;
}

RunResult make_run_result(RunState state, std::string run_id, bool with_intermediate_steps) {
  for (auto& ended : state.make_interrupted_results()) state.apply(std::move(ended));
  const std::size_t query_index = std::min(state.query_index, state.messages.size());
  RunResult result{.output = std::move(state.output).value_or(""),
                   .steps = state.steps,
                   .usage = state.usage,
                   .messages = std::move(state.messages),
                   .run_id = std::move(run_id),
                   .requests = state.requests,
                   .cost = state.cost,
                   .unread_messages = std::move(state.unread_input)};
  const auto add_step = [&](const Message& message, const ToolCall& call, const ToolResult& answer) {
    const auto error = state.call_errors[answer.call_id];
    result.intermediate_steps.push_back({message.text(), make_action(call), make_observation(answer, error)});
  };
  auto& messages = result.messages;
  if (with_intermediate_steps) for_each_answered_call(std::span(messages).subspan(query_index), add_step);
  if (state.session_position)
    messages.erase(messages.begin(), messages.begin() + static_cast<std::ptrdiff_t>(query_index));
  return result;
}

}  // namespace libagent::detail
