#include "agent/state/run_state.hpp"

#include "agent/state/call_report.hpp"
#include "agent/state/suspension.hpp"

#include <algorithm>
#include <iterator>

namespace libagent::detail {
namespace {

template <class State>
auto& get_open_call(State& state, std::size_t index) {
  if (index >= state.open_calls.size() || state.open_calls[index].result) {
    record::throw_corrupt("call index " + std::to_string(index) + " is not open");
  }
  return state.open_calls[index];
}

struct ApplyRecord {
  void operator()(record::Started& started) const {
    state.query_index = started.history_length;
    state.start = std::move(started);
  }

  void operator()(record::MessageAppended& appended) const {
    if (appended.is_input) {
      if (state.unread_input.empty()) record::throw_corrupt("a message was delivered but never received");
      state.unread_input.erase(state.unread_input.begin());
      state.output.reset();
    }
    state.ends_with_input = appended.is_input;
    if (appended.message.role() == Role::assistant) state.retry_count = 0;
    state.messages.push_back(std::move(appended.message));
    state.open_calls.clear();
    for (const auto* call : parts_of<ToolCall>(state.messages.back().parts())) state.open_calls.push_back({call});
    state.ended_call_count = 0;
    state.offered_tools = std::move(appended.offered_tools);
  }

  void operator()(record::CallEnded& ended) const {
    OpenCall& call = get_open_call(state, ended.index);
    if (ended.error) state.call_errors.emplace(ended.result.call_id, ended.error);
    call.result = std::move(ended.result);
    call.children.clear();
    state.added_messages.insert(state.added_messages.end(), ended.added.begin(), ended.added.end());
    if (++state.ended_call_count < state.open_calls.size()) return;
    std::vector<Part> results;
    results.reserve(state.open_calls.size());
    for (auto& open : std::exchange(state.open_calls, {})) results.emplace_back(std::move(open.result).value());
    state.messages.emplace_back(Role::tool, std::move(results));
    for (auto& message : std::exchange(state.added_messages, {})) state.messages.push_back(std::move(message));
  }

  void operator()(record::ApprovalRequested& requested) const {
    for (auto& call : requested.calls) {
      if (!call.awaits_result) apply_approval_request(state, std::move(call));
    }
  }

  void operator()(record::CallDeferred& deferred) const {
    OpenCall& call = get_open_call(state, deferred.index);
    call.deferral = std::make_shared<const record::CallDeferred>(std::move(deferred));
  }

  void operator()(record::ResultSubmitted& submitted) const {
    const std::string call_id = submitted.result.call_id;
    state.submitted_results.emplace(call_id, std::move(submitted.result));
  }

  void operator()(record::InputReceived& input) const {
    state.unread_input.push_back(std::move(input.text));
    state.inbox_position += input.is_from_inbox ? 1 : 0;
  }

  void operator()(record::Failed& failed) const {
    state.last_failure = std::move(failed);
    state.retry_count = 0;
  }

  void operator()(Decision& decision) const {
    if (!state.approval_requests.contains(decision.call_id))
      record::throw_corrupt("a decision has no approval request");
    state.decisions.emplace(decision.call_id, decision);
  }

  void operator()(record::HistoryLoaded& history) const {
    std::vector<Message> messages;
    messages.reserve(history.entries.size() + state.messages.size());
    state.history_positions.reserve(history.entries.size());
    for (auto& entry : history.entries) {
      messages.push_back(std::move(entry.message));
      state.history_positions.push_back(entry.position);
    }
    state.query_index += messages.size();
    std::ranges::move(state.messages, std::back_inserter(messages));
    state.messages = std::move(messages);
  }

  void operator()(record::UsageCharged& charged) const {
    state.usage += charged.usage;
    state.cost += charged.cost;
  }

  void operator()(record::Attached& session) const {
    state.session_position = session.position;
    state.attached_saved_count = session.saved;
  }

  void operator()(record::CallStarted& started) const { get_open_call(state, started.index).is_started = true; }
  void operator()(record::Compacted& compacted) const { state.compacted = std::move(compacted); }
  void operator()(record::Answered& answered) const { state.output = std::move(answered.output); }
  void operator()(record::Requeued& /*requeued*/) const { ++state.retry_count; }
  void operator()(record::StepStarted& step) const { state.steps = step.number; }
  void operator()(record::ReplyChecked& reply) const {
    state.corrections = reply.is_usable ? 0 : state.corrections + 1;
  }
  void operator()(record::ReplyInterrupted& reply) const { state.partial_output = std::move(reply.text); }
  void operator()(record::QueryShortened& shortened) const {
    Message& query = state.messages[state.query_index];
    std::vector<Media> attachments;
    for (const auto* media : parts_of<Media>(query.parts())) attachments.push_back(*media);
    query = Message::user(std::move(shortened.text), std::move(attachments));
  }
  void operator()(record::RequestCounted& /*counted*/) const { ++state.requests; }
  void operator()(record::ToolCallCounted& /*counted*/) const { ++state.tool_calls; }
  void operator()(record::OutputSchemaSet& output) const { state.start.output_schema = std::move(output.schema); }

  RunState& state;
};

}  // namespace

void RunState::apply(record::Record change) { std::visit(ApplyRecord{*this}, change); }
void RunState::apply(record::Transient change) { std::visit(ApplyRecord{*this}, change); }

const RunState* RunState::find_child(std::size_t index, const std::string& call_id) const {
  const auto& children = get_open_call(*this, index).children;
  const auto found = std::ranges::find(children, call_id, &RunState::parent_call_id);
  return found != children.end() ? &*found : nullptr;
}

RunState& RunState::get_or_add_child(std::size_t index, const std::string& call_id) {
  auto& children = get_open_call(*this, index).children;
  const auto found = std::ranges::find(children, call_id, &RunState::parent_call_id);
  if (found != children.end()) return *found;
  children.emplace_back().parent_call_id = call_id;
  return children.back();
}

MessagePosition RunState::get_position(std::size_t index) const {
  if (index < history_positions.size()) return history_positions[index];
  if (index < query_index) return {index, messages[index].role() == Role::user};
  return {session_position.value_or(query_index) + (index - query_index), index == query_index};
}

bool RunState::has_running_tool() const {
  return std::ranges::any_of(open_calls, [](const OpenCall& open) {
    if (open.children.empty()) return open.is_started && !open.result && !open.deferral;
    return std::ranges::any_of(open.children, &RunState::has_running_tool);
  });
}

std::vector<record::CallEnded> RunState::make_interrupted_results() const {
  std::vector<record::CallEnded> results;
  for (std::size_t index = 0; index < open_calls.size(); ++index) {
    const OpenCall& open = open_calls[index];
    const char* text = open.is_started ? "The run ended during this call, so its outcome is unknown."
                                       : "The run ended before this call was made.";
    if (open.deferral) text = "The run ended before it received this call's result, so its outcome is unknown.";
    if (!open.result)
      results.push_back({index, {open.call->id, open.call->name, {Text{text + describe_child_calls(open)}}, true}});
  }
  return results;
}

void RunState::check_is_same_run(const std::string& run_id, const std::string& agent, const Message& query,
                                 const std::string& session_id) const {
  const auto reject = [&](const std::string& difference) {
    throw Error(ErrorCode::conflict, "the run '" + run_id + "' was started with another " + difference);
  };
  if (start.agent != agent) reject("agent, '" + start.agent + "'");
  const Message& own_query = get_own_messages().front();
  if (&own_query != &query && record::encode(own_query) != record::encode(query)) reject("query");
  if (start.session_id != session_id) reject("session");
}

std::string describe_running_tools(const RunState& state) {
  std::string text;
  for (const OpenCall& open : state.open_calls) {
    if (open.is_started && !open.result && !open.deferral && open.children.empty())
      text += "; its call '" + open.call->id + "' of " + open.call->name + " had not ended";
    for (const RunState& child : open.children) text += describe_running_tools(child);
  }
  return text;
}

}  // namespace libagent::detail
