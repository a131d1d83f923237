#include "agent/state/suspension.hpp"

#include <libagent/core/async.hpp>
#include <libagent/core/json.hpp>
#include <libagent/core/json_mapping.hpp>
#include <libagent/core/schema.hpp>
#include <libagent/core/text.hpp>

#include <algorithm>
#include <limits>
#include <set>

namespace libagent::detail {
namespace {

void append_pending_calls(const RunState& root, const RunState& run, PendingCalls& calls) {
  for (const OpenCall& open : run.open_calls) {
    if (const auto suspension = find_suspension(root, open)) suspension->append_to(calls);
  }
}

// Calls `visit` for each call without a result, in `run` and in its child runs.
template <class State, class Visitor>
void for_each_open_call(State& run, const Visitor& visit) {
  for (auto& open : run.open_calls) {
    if (!open.result) visit(open);
    for (State& child : open.children) for_each_open_call(child, visit);
  }
}

// Decisions are compared in their stored form, because 50.0 is read back as 50, which Boost.JSON treats as different.
json::value to_stored_form(const Decision& decision) {
  return record::decode_json(to_valid_utf8(json_text(to_json(decision))));
}

// Validates `decision.arguments` before the decision is recorded, so that invalid arguments leave the call pending.
void check_edited_arguments(const Decision& decision, const PendingCall& call) {
  if (!decision.arguments) return;
  json::value arguments = *decision.arguments;
  const auto violations = Schema(call.schema).conform(arguments);
  if (violations.empty()) return;
  throw Error(ErrorCode::invalid_config, "Invalid arguments for " + call.tool + ":\n" + to_string(violations));
}

}  // namespace

std::optional<Suspension> find_suspension(const RunState& root, const OpenCall& call) {
  if (call.deferral) {
    if (call.result || root.submitted_results.contains(call.call->id)) return std::nullopt;
    return Suspension{{call.deferral->request}};
  }
  const auto request = root.approval_requests.find(call.call->id);
  if (!call.result && request != root.approval_requests.end() && !root.decisions.contains(request->first)) {
    return Suspension{{request->second}};
  }
  PendingCalls calls;
  for (const RunState& child : call.children) append_pending_calls(root, child, calls);
  if (calls.empty()) return std::nullopt;
  return Suspension{std::move(calls)};
}

PendingCalls get_pending_calls(const RunState& root) {
  PendingCalls calls;
  append_pending_calls(root, root, calls);
  return calls;
}

void apply_approval_request(RunState& root, PendingCall request) {
  const std::string id = request.call_id;
  if (const auto decision = root.decisions.extract(id); decision && decision.mapped().arguments) {
    if (request.arguments != root.approval_requests.at(id).arguments)
      root.earlier_edits[id] = *decision.mapped().arguments;
  }
  root.approval_requests.insert_or_assign(id, std::move(request));
  for_each_open_call(root, [&](OpenCall& open) { open.is_started = open.is_started && open.call->id != id; });
}

bool may_defer_later(const RunState& root, const std::string& call_id) {
  bool is_found = false;
  for_each_open_call(root, [&](const OpenCall& open) { is_found |= open.call->id == call_id && !open.deferral; });
  return is_found;
}

const Decision* find_decision(const RunState& root, const std::string& call_id) {
  const auto found = root.decisions.find(call_id);
  return found != root.decisions.end() ? &found->second : nullptr;
}

bool is_approved(const RunState& root, const std::string& call_id) {
  const Decision* decision = find_decision(root, call_id);
  return decision != nullptr && decision->approved;
}

bool has_open_approved_call(const RunState& root) {
  bool is_found = false;
  for_each_open_call(root, [&](const OpenCall& open) { is_found = is_found || is_approved(root, open.call->id); });
  return is_found;
}

PendingCalls get_unmade_calls(const RunState& root, const RunState& run) {
  PendingCalls calls;
  for_each_open_call(run, [&](const OpenCall& open) {
    const auto request = root.approval_requests.find(open.call->id);
    if (open.is_started || request == root.approval_requests.end()) return;
    const Decision* decision = find_decision(root, request->first);
    if (decision == nullptr || decision->approved) calls.push_back(request->second);
  });
  return calls;
}

bool has_unmade_approved_call(const RunState& root, const RunState& run) {
  return std::ranges::any_of(get_unmade_calls(root, run),
                             [&](const PendingCall& call) { return is_approved(root, call.call_id); });
}

std::int64_t get_unix_time_ms() {
  const auto manual_offset = std::chrono::round<Duration>(get_current_time() - Clock::now());
  return (std::chrono::floor<Duration>(std::chrono::system_clock::now().time_since_epoch()) + manual_offset).count();
}

bool has_expired(const PendingCall& call, std::int64_t time_ms) {
  return call.expires_at_ms && *call.expires_at_ms <= time_ms;
}

std::optional<std::int64_t> get_expiry_time(std::optional<Duration> timeout) {
  const std::int64_t now = get_unix_time_ms();
  if (!timeout || timeout->count() > std::numeric_limits<std::int64_t>::max() - now) return std::nullopt;
  return now + timeout->count();
}

std::optional<Duration> get_time_until_expiry(const PendingCalls& calls) {
  const std::int64_t now = get_unix_time_ms();
  std::int64_t latest = now;
  for (const PendingCall& call : calls) {
    if (!call.expires_at_ms) return std::nullopt;
    latest = std::max(latest, *call.expires_at_ms);
  }
  return Duration(latest - now);
}

Decision make_expiry_denial(const std::string& call_id) {
  return Decision::deny(call_id, "Nobody approved it before the request expired.");
}

ToolResult make_denial_result(const ToolCall& call, const Decision& decision) {
  std::string text = "A person denied this call, so it was not made.";
  if (decision == make_expiry_denial(call.id)) text = "This call was denied, so it was not made.";
  if (!decision.reason.empty()) text += " Reason: " + decision.reason;
  return {call.id, call.name, {Text{std::move(text)}}, true};
}

std::vector<Decision> get_new_decisions(const RunState& root, const std::vector<Decision>& decisions) {
  if (decisions.empty() && root.approval_requests.empty()) return {};
  std::map<std::string, Decision> known = root.decisions;
  PendingCalls pending_calls = get_pending_calls(root);
  std::erase_if(pending_calls, [](const PendingCall& call) { return call.awaits_result; });
  std::vector<Decision> new_decisions;
  std::set<std::string> expired_ids;
  for (const PendingCall& call : pending_calls) {
    if (!has_expired(call)) continue;
    expired_ids.insert(call.call_id);
    new_decisions.push_back(make_expiry_denial(call.call_id));
  }
  for (const auto& decision : decisions) {
    if (expired_ids.contains(decision.call_id)) continue;
    if (decision.arguments) record::check_json_depth(*decision.arguments, "edited arguments");
    const auto [earlier, is_new] = known.emplace(decision.call_id, decision);
    if (!is_new && to_stored_form(earlier->second) != to_stored_form(decision)) {
      throw Error(ErrorCode::conflict, "the call '" + decision.call_id + "' already has a different decision");
    }
    if (!is_new) continue;
    if (std::ranges::count(pending_calls, decision.call_id, &PendingCall::call_id) == 0) {
      throw Error(ErrorCode::conflict, "the call '" + decision.call_id + "' is not awaiting a decision");
    }
    check_edited_arguments(decision, root.approval_requests.at(decision.call_id));
    new_decisions.push_back(decision);
  }
  return new_decisions;
}

}  // namespace libagent::detail
