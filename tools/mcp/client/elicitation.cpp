#include "mcp/client/elicitation.hpp"

#include "support/async/cancellable_task.hpp"

#include <boost/describe/enum_to_string.hpp>

namespace libagent::mcp {
namespace {

asio::awaitable<void> ask_host(const ClientSettings& settings, JsonView params, ElicitationReply& reply) {
  Elicitation question{settings.server.name, std::string(params["message"].text()), nullptr};
  if (params["requestedSchema"]) question.schema = *params["requestedSchema"];
  auto asking = settings.options.on_elicitation(std::move(question));
  reply = co_await std::move(asking);
}

void fill_defaults(json::object& content, JsonView properties) {
  if (!properties.is_object()) return;
  for (const auto& [name, property] : (*properties).get_object()) {
    if (const JsonView fallback = JsonView(property)["default"]) content.emplace(name, *fallback);
  }
}

}  // namespace

asio::awaitable<json::value> elicit(const ClientSettings& settings, JsonView params, Clock::time_point deadline) {
  ElicitationReply reply;
  // Only forms were offered to the server, so a request to open a URL is declined.
  if (params["mode"].text() != "url") {
    const bool answered = co_await run_with_deadline(deadline, ask_host(settings, params, reply));
    if (!answered)
      throw settings.failure(ErrorCode::timeout, "asked a question that was not answered within max_call_time");
  }
  json::object result;
  result["action"] = boost::describe::enum_to_string(reply.action, "cancel");
  if (reply.action == ElicitationAction::accept) {
    fill_defaults(reply.content, params["requestedSchema"]["properties"]);
    result["content"] = std::move(reply.content);
  }
  co_return result;
}

}  // namespace libagent::mcp
