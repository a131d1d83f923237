#include "mcp/server/served_call.hpp"

#include "mcp/wire/content.hpp"
#include "mcp/wire/versions.hpp"
#include "support/json/json_number.hpp"
#include "support/json/json_parser.hpp"
#include "support/posix/random.hpp"
#include "support/store/removal.hpp"
#include "support/text/bounded_output.hpp"
#include "support/tool/guard.hpp"

#include <libagent/core/secret.hpp>
#include <libagent/core/text.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/describe/enum_from_string.hpp>
#include <boost/describe/enum_to_string.hpp>

namespace libagent::mcp {
namespace {

std::string text_for_client(std::string text) { return clip(to_valid_utf8(redact(std::move(text))), 16'384); }

}  // namespace

std::optional<MCPLogLevel> log_level_named(std::string_view name) {
  MCPLogLevel level{};
  if (!boost::describe::enum_from_string(std::string(name).c_str(), level)) return std::nullopt;
  return level;
}

ServedCall::ServedCall(const MCPServerOptions& options, const ToolRegistry& tools, Inquiry& inquiry)
    : AgentContext(run_, "call"), options_(options), tools_(tools), inquiry_(inquiry) {
  run_.nonce = run_.run_id = make_random_id("run_");
  run_.tenant = std::move(inquiry.tenant);
  run_.llm = options.llm;
  run_.memory = options.memory;
  run_.dependencies = options.dependencies;
  run_.dependencies.provide(std::shared_ptr<MCPCaller>(std::shared_ptr<void>(), this));
}

asio::awaitable<void> ServedCall::perform(const Tool& tool, std::string& out) {
  const auto cancellation = co_await asio::this_coro::cancellation_state;
  ToolOutput output;
  std::exception_ptr failure;
  try {
    json::value given = take_member(inquiry_.message.body, "arguments");
    if (given.is_null()) given.emplace_object();
    if (const auto literal = resolve_verbatim_numbers(given)) {
      throw InvalidArguments("Invalid arguments for " + tool.name() + ": " + describe_oversized_number(*literal));
    }
    output = co_await invoke_with_approver(tool, std::move(given), *this, options_.approve);
  } catch (...) {
    failure = std::current_exception();
  }
  const bool cancelled = failure && cancellation.cancelled() != asio::cancellation_type::none;
  if (run_.has_documents) {
    co_await asio::this_coro::throw_if_cancelled(false);
    auto removal = try_remove_log(run_.memory, run_scope());
    const auto executor = co_await asio::this_coro::executor;
    co_await asio::co_spawn(executor, std::move(removal),
                            asio::bind_cancellation_slot(asio::cancellation_slot(), asio::use_awaitable));
    co_await asio::this_coro::throw_if_cancelled(true);
  }
  if (cancelled) std::rethrow_exception(failure);
  if (refusal_) std::rethrow_exception(refusal_);
  if (needs_input()) {
    out.append(R"("inputRequests":)").append(to_valid_utf8(json_text(input_request_))).append(R"(,"requestState":)");
    append_json_string(out, json_text(answers_));
  } else {
    failure ? append_failure(out, tool, failure) : append_output(out, std::move(output));
  }
}

void ServedCall::append_output(std::string& out, ToolOutput output) const {
  const bool is_object = output.is_object();
  const Content content = limit_tool_output(std::move(output), options_.max_output_bytes);
  append_content(out += R"("content":)", content);
  if (!is_object) return;
  // From the text, which is free of keys. If that was cut, it is no longer JSON.
  const std::string& text = std::get<Text>(content.front()).text;
  if (is_valid_json(text)) out.append(R"(,"structuredContent":)").append(text);
}

void ServedCall::append_failure(std::string& out, const Tool& tool, const std::exception_ptr& error) const {
  std::string text = tool.name() + " failed because of an error in the server.";
  try {
    std::rethrow_exception(error);
  } catch (const ToolError& expected) {
    text = expected.what();
  } catch (...) {
    if (options_.on_error) options_.on_error(tool.name(), error);
  }
  append_content(out += R"("isError":true,"content":)", ToolOutput(text_for_client(std::move(text))).content());
}

void ServedCall::progress(std::string text, std::optional<double> fraction) {
  const JsonView token = inquiry_.meta()["progressToken"];
  if (!token || inquiry_.outlet.congested()) return;
  // The number must grow with each report, whatever the tool says.
  const bool measured = fraction && *fraction >= 0 && *fraction <= 1;
  progress_ = measured ? std::max(*fraction * 100, progress_ + 1e-6) : progress_ + 1;
  json::object params{{"progressToken", *token}, {"progress", progress_}};
  if (measured) params["total"] = std::max(100.0, progress_);
  if (!text.empty()) params["message"] = text_for_client(std::move(text));
  inquiry_.outlet.send(notification_text("notifications/progress", json_text(params)));
}

void ServedCall::log(MCPLogLevel level, std::string text) {
  std::optional<MCPLogLevel> lowest = inquiry_.peer.log_level.load();
  if (inquiry_.stateless) lowest = log_level_named(inquiry_.meta()[log_level_key].text());
  if (!lowest || level < *lowest || inquiry_.outlet.congested()) return;
  const json::object params{{"level", boost::describe::enum_to_string(level, "info")},
                            {"data", text_for_client(std::move(text))}};
  inquiry_.outlet.send(notification_text("notifications/message", json_text(params)));
}

void ServedCall::add_message(Message /*message*/) {
  throw Error(ErrorCode::invalid_config, "a tool that is served over MCP has no conversation to add a message to");
}

void ServedCall::add_tool(Tool /*tool*/) {
  throw Error(ErrorCode::invalid_config, "a tool that is served over MCP adds tools with MCPServer::set_tools");
}

asio::awaitable<json::object> ServedCall::elicit(json::object params) {
  return ask("elicitation/create", "elicitation", inquiry_.peer.can_elicit, std::move(params));
}

asio::awaitable<json::object> ServedCall::sample(json::object params) {
  return ask("sampling/createMessage", "sampling", inquiry_.peer.can_sample, std::move(params));
}

asio::awaitable<json::object> ServedCall::ask(std::string_view method, std::string_view capability, bool declared,
                                              json::object params) {
  const std::string lack = "This tool needs a client that supports " + std::string(capability);
  if (!inquiry_.stateless) {
    if (!declared) throw ToolError(lack);
    co_return co_await inquiry_.peer.ask(inquiry_.outlet, method, std::move(params), options_.client_timeout);
  }
  if (inquiry_.meta()[capabilities_key][capability].is_object()) co_return answer_or_stop(method, std::move(params));
  json::object data;
  data["requiredCapabilities"].emplace_object()[capability].emplace_object();
  refusal_ = std::make_exception_ptr(MCPError(rpc_code::missing_capability, lack, std::move(data)));
  std::rethrow_exception(refusal_);
}

// The state holds only the client's own earlier answers, so there is nothing in it to forge and no need to sign it.
json::object ServedCall::answer_or_stop(std::string_view method, json::object params) {
  const json::value state = parse_json(inquiry_.params()["requestState"].text()).value_or(nullptr);
  const auto earlier = JsonView(state).items();
  const std::string key = "input_" + std::to_string(answers_.size() + 1);
  const JsonView answer =
      answers_.size() < earlier.size() ? earlier[answers_.size()] : inquiry_.params()["inputResponses"][key];
  if (answer.is_object()) return answers_.emplace_back(*answer).get_object();
  json::object request{{"method", method}};
  request["params"] = std::move(params);
  input_request_.emplace(key, std::move(request));
  throw Error(ErrorCode::cancelled, "the call stops here until the client has answered");
}

}  // namespace libagent::mcp
