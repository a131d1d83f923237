#include "mcp/server/service.hpp"

#include "mcp/server/served_call.hpp"
#include "mcp/wire/versions.hpp"
#include "support/async/on_exit.hpp"

#include <libagent/core/text.hpp>
#include <libagent/store/in_memory.hpp>

namespace libagent::mcp {
namespace {

// The list may change at any time, and may be for one caller's eyes only.
constexpr std::string_view never_cached = R"(,"ttlMs":0,"cacheScope":"private")";

json::array supported_versions() {
  json::array versions(handshake_versions.begin(), handshake_versions.end());
  versions.emplace(versions.begin(), stateless_version);
  return versions;
}

void check_stateless_meta(JsonView meta) {
  if (!meta[version_key].is_string() || !meta[capabilities_key].is_object()) {
    throw MCPError(rpc_code::invalid_params, "Send `initialize` first, or give each request a _meta with " +
                                                 std::string(version_key) + " and " + std::string(capabilities_key));
  }
  if (meta[version_key].text() == stateless_version) return;
  json::object data;
  data["supported"] = supported_versions();
  data["requested"] = *meta[version_key];
  throw MCPError(rpc_code::unsupported_version, "Unsupported protocol version", std::move(data));
}

MCPServerOptions with_memory(MCPServerOptions options) {
  if (!options.memory) options.memory = make_in_memory_store();
  return options;
}

}  // namespace

bool Inquiry::looks_stateless() const {
  return meta()[version_key] || meta()[capabilities_key] || message.method == "server/discover";
}

Service::Service(ToolRegistry tools, MCPServerOptions options)
    : options_(with_memory(std::move(options))),
      identity_(to_valid_utf8(json_text(json::object{{"name", options_.name}, {"version", options_.version}}))),
      features_(R"("capabilities":{"tools":{"listChanged":true},"logging":{}})"),
      places_(std::min<std::size_t>(options_.max_concurrent_calls, PTRDIFF_MAX)),
      offer_(std::make_shared<const Offer>(std::move(tools))) {
  if (options_.max_concurrent_calls == 0 || options_.max_sessions == 0) {
    throw Error(ErrorCode::invalid_config, "max_concurrent_calls and max_sessions must be at least 1");
  }
  if (!options_.path.starts_with('/')) throw Error(ErrorCode::invalid_config, "an MCP server's path must start with /");
  if (options_.instructions.empty()) return;
  append_json_string(features_ += R"(,"instructions":)", to_valid_utf8(options_.instructions));
}

std::shared_ptr<const Offer> Service::offer() {
  const std::scoped_lock lock(mutex_);
  return offer_;
}

void Service::set_tools(ToolRegistry tools) {
  auto offer = std::make_shared<const Offer>(std::move(tools));
  const std::scoped_lock lock(mutex_);
  offer_.swap(offer);
  for (AsyncEvent* subscriber : subscribers_) subscriber->notify();
}

asio::awaitable<std::string> Service::answer(Inquiry& inquiry) {
  if (inquiry.stateless) check_stateless_meta(inquiry.meta());
  if (inquiry.message.method == "tools/call") return call(inquiry);
  if (inquiry.stateless && inquiry.message.method == "subscriptions/listen") return listen(inquiry);
  return [](std::string text) -> asio::awaitable<std::string> { co_return text; }(answer_at_once(inquiry));
}

std::string Service::finish(std::string text, const Inquiry& inquiry, std::string_view type) const {
  if (inquiry.stateless) {
    text.append(R"(,"resultType":")").append(type).append(R"(","_meta":{")").append(server_info_key).append(R"(":)");
    text.append(identity_).append("}");
  }
  text += "}}";
  return text;
}

std::string Service::answer_at_once(Inquiry& inquiry) {
  const std::string& method = inquiry.message.method;
  const json::value& id = inquiry.message.id;
  if (method == "tools/list") {
    if (!inquiry.params()["cursor"].text().empty()) throw MCPError(rpc_code::invalid_params, "Unknown cursor");
    return finish(open_result(id).append("{").append(offer()->listing).append(inquiry.stateless ? never_cached : ""),
                  inquiry);
  }
  if (inquiry.stateless && method == "server/discover") {
    std::string text = open_result(id) + R"({"supportedVersions":)" + json_text(supported_versions()) + "," + features_;
    return finish(text.append(never_cached), inquiry);
  }
  if (!inquiry.stateless && method == "initialize") return greet(inquiry);
  if (!inquiry.stateless && method == "ping") return result_message(id, "{}");
  if (!inquiry.stateless && method == "logging/setLevel") {
    const auto level = log_level_named(inquiry.params()["level"].text());
    if (!level) throw MCPError(rpc_code::invalid_params, "Unknown log level");
    inquiry.peer.log_level = *level;
    return result_message(id, "{}");
  }
  throw MCPError(rpc_code::unknown_method, "Method not found");
}

std::string Service::greet(Inquiry& inquiry) const {
  const JsonView wanted = inquiry.params()["protocolVersion"];
  if (!wanted.is_string()) throw MCPError(rpc_code::invalid_params, "`initialize` needs a protocolVersion");
  const std::string version(find_handshake_version(wanted.text()) != nullptr ? wanted.text()
                                                                             : handshake_versions.front());
  inquiry.peer.can_elicit = inquiry.params()["capabilities"]["elicitation"].is_object();
  inquiry.peer.can_sample = inquiry.params()["capabilities"]["sampling"].is_object();
  return result_message(inquiry.message.id,
                        R"({"protocolVersion":")" + version + R"(","serverInfo":)" + identity_ + "," + features_ + "}");
}

asio::awaitable<std::string> Service::listen(Inquiry& inquiry) {
  const bool wanted = inquiry.params()["notifications"]["toolsListChanged"].is_true();
  const std::string meta =
      R"({"_meta":{")" + std::string(subscription_key) + R"(":)" + json_text(inquiry.message.id) + "}";
  const std::string granted = meta + R"(,"notifications":{)" + (wanted ? R"("toolsListChanged":true}})" : "}}");
  std::string params = wanted ? meta + "}" : "";
  co_await announce_changes(inquiry.outlet, std::move(params),
                            notification_text("notifications/subscriptions/acknowledged", granted));
  throw_cancelled();
}

asio::awaitable<void> Service::announce_changes(Outlet& outlet, std::string params, std::string greeting) {
  AsyncEvent tools_changed;
  const OnExit unsubscribe([&] {
    const std::scoped_lock lock(mutex_);
    subscribers_.erase(&tools_changed);
  });
  {
    const std::scoped_lock lock(mutex_);
    subscribers_.insert(&tools_changed);
  }
  greeting.empty() ? outlet.keep_alive() : outlet.send(greeting);
  for (bool changed = false;;) {
    const bool notified = co_await tools_changed.wait(deadline_after(std::chrono::seconds(15)));
    changed = changed || (notified && !params.empty());
    if (outlet.congested()) continue;
    std::exchange(changed, false) ? outlet.send(notification_text("notifications/tools/list_changed", params))
                                  : outlet.keep_alive();
  }
}

asio::awaitable<AsyncSemaphore::Permit> Service::wait_for_place() {
  const OnExit leaving([this] { --waiting_; });
  if (++waiting_ > options_.max_waiting_calls) throw MCPError(rpc_code::refused, "The server is busy", nullptr, 503);
  co_return co_await places_.acquire();
}

asio::awaitable<std::string> Service::call(Inquiry& inquiry) {
  const auto offered = offer();
  const std::string_view name = inquiry.params()["name"].text();
  const Tool* const tool = offered->tools.find(name);
  if (tool == nullptr)
    throw MCPError(rpc_code::invalid_params, "Unknown tool '" + std::string(utf8_prefix(name, 128)) + "'");
  const JsonView arguments = inquiry.params()["arguments"];
  if (arguments && !arguments.is_object()) throw MCPError(rpc_code::invalid_params, "`arguments` must be an object");

  auto place = places_.try_acquire();
  if (!place) place = co_await wait_for_place();
  ServedCall served(options_, offered->tools, inquiry);
  std::string text = open_result(inquiry.message.id);
  co_await served.perform(*tool, text += '{');
  co_return finish(std::move(text), inquiry, served.needs_input() ? "input_required" : "complete");
}

}  // namespace libagent::mcp
