#include "agent/state/submission.hpp"

#include "support/text/message_size.hpp"

#include <libagent/core/text.hpp>

namespace libagent::detail {
namespace {

void check_submitted_size(std::string_view subject, std::size_t bytes, std::size_t max_bytes) {
  if (bytes <= max_bytes) return;
  throw Error(ErrorCode::limit_exceeded, std::string(subject) + " has " + std::to_string(bytes) +
                                             " bytes, and may have at most " + std::to_string(max_bytes));
}

std::string encode_submitted_result(const ToolResult& result) {
  return record::encode(Message(Role::tool, {ToolResult{"", "", result.content, result.is_error}}));
}

}  // namespace

std::string check_input(std::string text) {
  if (trim(text).empty()) throw Error(ErrorCode::invalid_config, "send_message: the text is blank");
  check_submitted_size("send_message: the text", text.size(), std::size_t{4} << 20);
  return to_valid_utf8(std::move(text));
}

std::vector<record::ResultSubmitted> get_new_results(const RunState& root, const std::vector<SubmittedResult>& results,
                                                     std::int64_t time_ms) {
  const PendingCalls pending_calls = get_pending_calls(root);
  std::map<std::string, ToolResult> known = root.submitted_results;
  std::vector<record::ResultSubmitted> new_results;
  for (const SubmittedResult& submitted : results) {
    const auto reject = [&](const std::string& problem) {
      throw Error(ErrorCode::conflict, "the call '" + submitted.call_id + "' " + problem);
    };
    ToolResult result{submitted.call_id, "", ToolOutput(submitted.output).content(), submitted.is_error};
    check_submitted_size("a submitted result", measure_size(result).get_total_bytes(), std::size_t{64} << 20);
    if (const auto [earlier, is_new] = known.emplace(submitted.call_id, result); !is_new) {
      if (encode_submitted_result(earlier->second) != encode_submitted_result(result))
        reject("already has a different result");
      continue;
    }
    const auto call = std::ranges::find(pending_calls, submitted.call_id, &PendingCall::call_id);
    if (call == pending_calls.end()) reject("is not pending: it is unknown, has not been made yet, or has ended");
    if (!call->awaits_result) reject("awaits a decision, and no result");
    if (has_expired(*call, time_ms)) reject("has timed out");
    result.name = call->tool;
    new_results.push_back({std::move(result)});
  }
  return new_results;
}

}  // namespace libagent::detail
