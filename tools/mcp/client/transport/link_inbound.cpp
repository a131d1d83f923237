// Hands what a server sent to whoever waits for it.

#include "mcp/client/transport/link.hpp"
#include "mcp/wire/message_parser.hpp"

#include <libagent/core/text.hpp>

#include <charconv>

namespace libagent::mcp {
namespace {

// Some servers send a number back as a string. 0 if it cannot be one of ours.
std::int64_t own_id(JsonView id) {
  std::int64_t number = id.count();
  if (id.is_string()) std::from_chars(id.text().data(), id.text().data() + id.text().size(), number);
  return number;
}

}  // namespace

bool Link::hand_over(std::string_view text) {
  constexpr std::string_view opening = R"({"jsonrpc":"2.0","id":)";
  if (!text.starts_with(opening)) return false;
  std::int64_t id = 0;
  const char* const after_id = std::from_chars(text.data() + opening.size(), text.data() + text.size(), id).ptr;
  const bool is_result = text.substr(static_cast<std::size_t>(after_id - text.data())).starts_with(R"(,"result":)");
  const auto pending = is_result ? find(id) : nullptr;
  if (!pending || pending->background) return false;
  pending->finish(nullptr, nullptr, std::string(text));
  return true;
}

json::value Link::result_in(std::string_view response) const {
  RpcMessage message(parse_rpc_text(response, /*repair_utf8=*/true).value_or(nullptr));
  if (message.kind == RpcMessage::Kind::error) throw message.error();
  if (message.kind != RpcMessage::Kind::result)
    throw settings_->failure(ErrorCode::protocol, "sent a reply that is not valid JSON");
  return std::move(message.body);
}

bool Link::receive(std::string_view text, Pending* origin) {
  auto parsed = parse_rpc_text(text, /*repair_utf8=*/true);
  if (!parsed) return false;
  if (auto* batch = parsed->if_array()) {
    for (auto& message : *batch) dispatch(RpcMessage(std::move(message)), origin);
  } else {
    dispatch(RpcMessage(std::move(*parsed)), origin);
  }
  return true;
}

std::shared_ptr<Pending> Link::find(std::int64_t id) {
  const std::scoped_lock lock(mutex_);
  const auto found = pending_.find(id);
  if (found != pending_.end()) return found->second;
  return id != 0 && watch_ && watch_->id == id ? watch_ : nullptr;
}

void Link::fail_pending(const Error& error) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [id, pending] : pending_) pending->fail(error);
}

void Link::end_with(const Error& reason) {
  {
    const std::scoped_lock lock(mutex_);
    if (!ending_) ending_ = reason;
  }
  retire();
  fail_pending(reason);
}

void Link::dispatch(RpcMessage message, Pending* origin) {
  if (message.kind == RpcMessage::Kind::request) return on_request(message, origin);
  if (message.kind == RpcMessage::Kind::notification) return on_notification(message, origin);
  const auto named = find(own_id(message.id));
  const bool unnamed = message.id.is_null() && message.is_response() && origin != nullptr && origin->id != 0;
  Pending* const pending = unnamed ? origin : named.get();
  if (pending == nullptr) return;
  if (message.kind == RpcMessage::Kind::result) {
    pending->finish(std::move(message.body));
  } else if (message.kind == RpcMessage::Kind::error) {
    pending->fail(message.error());
  } else {
    pending->fail(settings_->failure(ErrorCode::protocol, "sent a reply that is not JSON-RPC 2.0"));
  }
  if (pending->background && pending->opened()) note_change();
}

void Link::on_request(RpcMessage& request, Pending* origin) {
  if (request.method == "ping") return tell_later(result_message(request.id, "{}"));
  if (request.method != "elicitation/create" || !settings_->options.on_elicitation) {
    return tell_later(error_text(request.id, {rpc_code::unknown_method, "Method not found"}));
  }
  if (origin != nullptr && origin->offer(request)) return;
  {
    // Nothing says which call the question belongs to. Any can put it to the host, and the latest is the likeliest.
    const std::scoped_lock lock(mutex_);
    // NOLINTNEXTLINE(modernize-loop-convert): newest first
    for (auto entry = pending_.rbegin(); entry != pending_.rend(); ++entry) {
      if (entry->second->method == "tools/call" && entry->second->offer(request)) return;
    }
  }
  decline(request);
}

void Link::on_notification(RpcMessage& notification, Pending* origin) {
  const JsonView params(notification.body);
  if (notification.method == "notifications/tools/list_changed") {
    note_change();
  } else if (notification.method == "notifications/progress") {
    if (const auto pending = find(own_id(params["progressToken"]))) pending->offer(notification);
  } else if (notification.method == "notifications/subscriptions/acknowledged") {
    const auto named = find(own_id(params["_meta"][subscription_key]));
    if (Pending* const stream = named ? named.get() : origin; stream != nullptr && stream->background)
      note_opening(*stream);
  }
}

}  // namespace libagent::mcp
