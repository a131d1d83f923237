#include "mcp/client/session.hpp"

#include "mcp/client/elicitation.hpp"
#include "mcp/wire/content.hpp"

#include <libagent/core/retry.hpp>
#include <libagent/core/text.hpp>

namespace libagent::mcp {
namespace {

Headers mirror(std::string_view tool, JsonView arguments, const std::vector<MirroredParam>& mirrored) {
  Headers headers;
  headers.emplace_back("mcp-name", encode_header_value(tool));
  for (const auto& param : mirrored) {
    if (const JsonView value = param.in(arguments)) {
      headers.emplace_back(param.header, encode_header_value(detail::plain_text(*value)));
    }
  }
  return headers;
}

std::string call_members(std::string_view tool, const json::value& arguments) {
  std::string members;
  members.reserve(128);
  members += R"("name":)";
  append_json_string(members, tool);
  members += R"(,"arguments":)";
  append_json(members, arguments);
  return to_valid_utf8(std::move(members));
}

}  // namespace

std::shared_ptr<Link> Session::current() {
  const std::scoped_lock lock(mutex_);
  return link_ && link_->usable() ? link_ : nullptr;
}

asio::awaitable<std::shared_ptr<Link>> Session::connect_once() {
  if (auto link = current()) co_return link;
  auto link = co_await negotiator_.connect();
  co_await link->watch();
  const std::scoped_lock lock(mutex_);
  link_ = link;
  co_return link;
}

asio::awaitable<void> Session::close() {
  std::unique_lock lock(mutex_);
  const std::array links{link_, negotiator_.interrupt()};
  lock.unlock();
  for (const auto& link : links) {
    if (link) link->close();
  }
  for (const auto& link : links) {
    if (link) co_await link->wait_until_finished();
  }
}

asio::awaitable<MCPResult> Session::call(std::string_view tool, const json::value& arguments,
                                         const std::vector<MirroredParam>& mirrored, AgentContext* context) {
  constexpr int max_rounds = 32;
  Outgoing outgoing{.method = "tools/call",
                    .members = call_members(tool, arguments),
                    .timeout = settings_->options.call_timeout,
                    .last_moment = deadline_after(settings_->options.max_call_time),
                    .context = context};
  const std::size_t fixed_size = outgoing.members.size();
  bool resent = false;
  for (int rounds = 0, polls = 0; rounds < max_rounds;) {
    auto link = current();
    if (!link) link = co_await connect();
    if (link->mirrors()) outgoing.headers = mirror(tool, arguments, mirrored);
    json::value result;
    try {
      result = co_await link->request(outgoing);
    } catch (const NotDelivered&) {
      if (std::exchange(resent, true)) throw;
      continue;
    }
    const JsonView view(result);
    if (!view.is_object()) throw settings_->failure(ErrorCode::protocol, "sent a result that is not an object");
    if (view["resultType"].text() != "input_required") {
      co_return MCPResult{read_content(view["content"]), take_member(result, "structuredContent"),
                          view["isError"].is_true()};
    }
    // Without questions, the server only wants to be asked again, which `last_moment` bounds.
    if (view["inputRequests"].is_object()) {
      ++rounds;
    } else {
      constexpr RetryPolicy pauses{.initial_delay = Duration(20), .max_delay = Duration(1000)};
      co_await sleep_for(pauses.backoff(polls++));
      if (get_current_time() >= outgoing.last_moment)
        throw settings_->failure(ErrorCode::timeout, "had no result within max_call_time");
    }
    outgoing.members.resize(fixed_size);
    outgoing.members += co_await gather_input(view, outgoing.last_moment);
  }
  throw settings_->failure(ErrorCode::limit_exceeded, "asked for more input " + std::to_string(max_rounds) + " times");
}

// The members to add to the call when it is made again.
asio::awaitable<std::string> Session::gather_input(JsonView result, Clock::time_point deadline) const {
  std::string members;
  if (result["inputRequests"].is_object()) {
    json::object responses;
    for (const auto& entry : (*result["inputRequests"]).get_object()) {
      const JsonView request(entry.value());
      const std::string method(utf8_prefix(request["method"].text(), 64));
      if (method != "elicitation/create" || !settings_->options.on_elicitation) {
        throw settings_->failure(ErrorCode::protocol, "asked for " + method + ", which this client did not offer");
      }
      json::value answer = co_await elicit(*settings_, request["params"], deadline);
      responses[entry.key()] = std::move(answer);
    }
    members = R"(,"inputResponses":)" + to_valid_utf8(json_text(responses));
  }
  if (result["requestState"]) members += R"(,"requestState":)" + json_text(*result["requestState"]);
  co_return members;
}

}  // namespace libagent::mcp
