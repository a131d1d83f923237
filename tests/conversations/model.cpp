#include "conversations/model.hpp"

#include "conversations/history_rules.hpp"
#include "conversations/oracle.hpp"
#include "conversations/responses.hpp"
#include "conversations/tools.hpp"

namespace libagent::testing::conversations {
namespace {

class RequestHandler {
 public:
  RequestHandler(Conversation& conversation, Protocol protocol, JsonView body, std::string_view body_text)
      : conversation_(conversation),
        turn_(conversation.get_turn_script()),
        protocol_(protocol),
        body_(body),
        body_bytes_(std::ssize(body_text)),
        history_(read_history(protocol, body)),
        is_summary_(history_.system_markers.empty()),
        is_probe_(body_text.find("Reply with the single word OK.") != std::string_view::npos),
        agent_(is_summary_ ? 0 : get_index(history_.system_markers.front())),
        request_index_(++conversation.request_count) {}

  ServerReply make_response() {
    conversation_.log("    " + (is_summary_ ? "summarizer" : get_agent_name(agent_)) + ": " + format_history(history_));
    if (const std::string violation = find_history_violation(protocol_, history_); !violation.empty())
      conversation_.report_violation("the API rejects the history: " + violation);
    check_guards(conversation_, agent_, std::string(body_[guards_key].text()), "before_model");
    check_request_content(conversation_, history_);
    const TaskScript* task = is_summary_ || is_probe_ ? nullptr : find_task();
    if (task != nullptr) check_history(*task);
    if (!conversation_.violation.empty()) return chat_error(400, "The request violates a rule.");
    if (auto rejection = try_reject()) return std::move(*rejection);
    if (is_probe_) {
      conversation_.count_event("history probe");
      return make_reply(WireTurn{"OK"}, "probe");
    }
    return task != nullptr ? make_task_response(*task) : make_summary_response();
  }

 private:
  // An agent has one task for each query.
  const TaskScript* find_task() {
    const auto& tasks = conversation_.script.tasks;
    for (std::size_t index = turn_.task; index < turn_.end_task; ++index) {
      const TaskScript& task = tasks[index];
      if (task.agent == agent_ && history_.shows(MarkerKind::query, task.query)) return &task;
    }
    conversation_.report_violation("the request lacks the query of " + get_agent_name(agent_));
    return nullptr;
  }

  std::size_t find_step_index(const TaskScript& task) const {
    std::size_t index = 0;
    while (index < task.steps.size() && history_.shows(get_reply_marker(task, index))) ++index;
    return index;
  }

  void check_history(const TaskScript& task) {
    if (task.parent_call && !conversation_.calls[*task.parent_call].is_executed)
      record_execution(conversation_, *task.parent_call);
    check_task_history(conversation_, history_, task, find_step_index(task));
    if (conversation_.script.agents[agent_].is_top_level) check_window(conversation_, history_);
  }

  // The library may count an image as 1,000 tokens, however small it is.
  void allow_estimate() {
    std::int64_t& max_tokens = conversation_.usage.max_estimated_tokens;
    max_tokens += body_bytes_ / 2;
    for (const WireMessage& message : history_.messages) max_tokens += 1000 * std::ssize(message.images);
  }

  ServerReply log_error(ServerReply response, const std::string& name) {
    conversation_.count_event(name);
    conversation_.log("      -> " + name);
    return response;
  }

  std::optional<ServerReply> try_reject() {
    using enum FaultKind;
    if (const std::size_t byte_count = measure_context_bytes(history_); byte_count > context_limit_bytes) {
      conversation_.has_exceeded_context = conversation_.get_turn().has_rejection = true;
      if (conversation_.script.agents[agent_].is_top_level) conversation_.attempt.requires_compaction = true;
      return log_error(make_too_long_response(protocol_, byte_count / 4, context_limit_bytes / 4), "context too long");
    }
    if (const WireImage* image = find_invalid_image(history_)) {
      conversation_.get_turn().has_rejection = true;
      for (const Marker& marker : parse_markers(image->bytes)) {
        // A mistyped image may be sent again with its type corrected.
        if (image->media_type == "image/png") conversation_.reject_marker(marker);
        if (marker == turn_.fault_target && conversation_.try_inject(rejected_attachment))
          conversation_.expect_failure(agent_, ErrorCode::bad_request);
      }
      return log_error(make_invalid_image_response(protocol_), "invalid image");
    }
    const bool is_filtered = turn_.fault == filtered_query || turn_.fault == filtered_result;
    const bool is_rejected = is_filtered || turn_.fault == rejected_query || turn_.fault == rejected_result;
    if (!is_rejected || !history_.shows(turn_.fault_target)) return std::nullopt;
    conversation_.try_inject(turn_.fault);
    conversation_.reject_marker(turn_.fault_target);
    conversation_.expect_failure(agent_, is_filtered ? ErrorCode::filtered : ErrorCode::bad_request);
    return log_error(chat_error(400, "The prompt was not accepted.", is_filtered ? "content_filter" : ""),
                     "invalid text");
  }

  ServerReply make_outage_response() {
    conversation_.expect_failure(agent_, ErrorCode::overloaded);
    return log_error(chat_error(503, "Unavailable."), "unavailable");
  }

  Usage report_usage() {
    const auto index = static_cast<std::int64_t>(request_index_);
    const Usage usage{100 + body_bytes_ / 4, 5 + index % 10, 1 + index % 90};
    conversation_.usage.reported += usage;
    return usage;
  }

  ServerReply make_reply(WireTurn reply, const Marker& marker, bool is_usable = true) {
    conversation_.log("      -> " + marker);
    reply.signature = make_signature(protocol_, marker);
    ServerReply response = make_reply_response(protocol_, reply, report_usage(), conversation_.script.is_streamed);
    const std::string request_id = std::to_string(request_index_);
    response.headers.emplace_back("x-request-id", request_id);
    if (is_usable) conversation_.attempt.replies[request_id].agent = agent_;
    return response;
  }

  // The summary names the queries that it was shown, and those that the previous summary named.
  ServerReply make_summary_response() {
    if (conversation_.try_inject(FaultKind::summarizer_down)) return make_outage_response();
    WireTurn reply{"Summary:"};
    for (const Marker& marker : history_.markers) {
      if (get_kind(marker) == MarkerKind::query || get_kind(marker) == MarkerKind::summarized)
        reply.text += format_marker(MarkerKind::summarized, get_index(marker));
    }
    return make_reply(std::move(reply), "summary");
  }

  ServerReply make_unfinished_stream(Ending ending) {
    allow_estimate();
    conversation_.attempt.has_partial_text = agent_ == 0;
    if (!reports_usage_early(protocol_)) conversation_.usage.requires_estimate = true;
    const Usage usage = reports_usage_early(protocol_) ? report_usage() : Usage();
    const std::string text = format_marker(MarkerKind::partial, conversation_.turn_index);
    return make_partial_response(protocol_, text, usage, ending);
  }

  Marker block_reply() {
    Marker marker = make_marker(MarkerKind::blocked, conversation_.turn_index);
    conversation_.forbidden_markers.emplace(marker, "a reply that was filtered or vetoed");
    return marker;
  }

  std::optional<ServerReply> try_fail_reply() {
    using enum FaultKind;
    if (conversation_.try_inject(provider_down)) return make_outage_response();
    if (conversation_.try_inject(filtered_reply)) {
      conversation_.get_turn().has_rejection = true;  // The library may ask again without the newest images.
      conversation_.expect_failure(agent_, protocol_ == Protocol::anthropic ? ErrorCode::refused : ErrorCode::filtered);
      return make_filtered_response(protocol_, format_marker(block_reply()), report_usage());
    }
    if (conversation_.try_inject(cut_stream)) {
      conversation_.expect_failure(agent_, ErrorCode::truncated);
      return make_unfinished_stream(Ending::cut);
    }
    if (conversation_.get_turn().fault_attempt_id == 0 && conversation_.try_inject(retried_cut_stream))
      return make_unfinished_stream(Ending::cut);
    // The client cancels when it receives the text.
    if (conversation_.try_inject(cancel_in_stream)) return make_unfinished_stream(Ending::stall);
    if (conversation_.try_inject(cancel_in_request)) conversation_.cancel_attempt();
    if (conversation_.try_inject(kill_in_request)) conversation_.kill_attempt();
    if (!conversation_.attempt.is_cancelled) return std::nullopt;
    allow_estimate();
    conversation_.usage.requires_estimate = true;
    return ServerReply{.ending = Ending::stall};
  }

  ServerReply make_task_response(const TaskScript& task) {
    const std::size_t step_index = find_step_index(task);
    const Marker marker = get_reply_marker(task, step_index);
    const bool is_target = marker == turn_.fault_target;
    if (auto failure = is_target ? try_fail_reply() : std::nullopt) return std::move(*failure);

    const bool is_vetoed = is_target && conversation_.try_inject(FaultKind::vetoed_reply);
    WireTurn reply;
    if (step_index == task.steps.size()) {
      reply.text = format_marker(marker);
    } else {
      for (const std::size_t index : task.steps[step_index]) {
        const std::string id = "call_" + std::to_string(request_index_) + "_" + std::to_string(index);
        reply.calls.push_back(make_tool_call(conversation_.script, index, id));
        conversation_.calls[index].is_blocked = is_vetoed;
        conversation_.count_event("call " + get_enum_name(conversation_.script.calls[index].kind));
      }
    }
    if (is_vetoed) {
      reply.text += format_marker(block_reply());
      conversation_.expect_failure(agent_, ErrorCode::vetoed);
    } else if (conversation_.script.agents[agent_].is_top_level) {
      conversation_.get_turn().has_reply = true;
    }
    return make_reply(std::move(reply), marker, !is_vetoed);
  }

  Conversation& conversation_;
  const TurnScript& turn_;
  Protocol protocol_;
  JsonView body_;
  std::int64_t body_bytes_;
  WireHistory history_;
  bool is_summary_;
  bool is_probe_;  // It has a neutral query, and tests whether the history is rejected.
  std::size_t agent_;
  std::size_t request_index_;
};

}  // namespace

ServerReply answer_request(Conversation& conversation, Protocol protocol, JsonView body, std::string_view body_text) {
  return RequestHandler(conversation, protocol, body, body_text).make_response();
}

}  // namespace libagent::testing::conversations
