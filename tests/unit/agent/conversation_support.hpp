#pragma once

#include "support/fixtures.hpp"
#include "support/text/message_size.hpp"

#include <libagent/core/message_json.hpp>

namespace libagent::testing {

inline std::string serialize_messages(std::span<const Message> messages) {
  std::string text;
  for (const Message& message : messages) text += json_text(message_to_json(message));
  return text;
}

/// An agent in the session "s". For a query such as `refund:7 read:5000`, its model calls each named tool in turn with
/// the argument `value`, and then answers "done".
class ConversationTest : public ::testing::Test {
 protected:
  static ScriptedTurn choose_reply(const Request& request) {
    std::string script;
    for (const Message& message : request.messages) {
      if (message.role() == Role::user) script = message.text() + " ";
      if (message.role() == Role::tool) script.erase(0, script.find(' ') + 1);
    }
    const std::string word = script.substr(0, script.find(' '));
    const std::size_t colon = word.find(':');
    if (colon == std::string::npos) return say("done");
    return call(word.substr(0, colon), R"({"value":")" + word.substr(colon + 1) + "\"}");
  }

  static void expect_roles_alternate(const Request& request) {
    check_calls_are_answered(request.messages);
    bool expects_reply = false;
    for (const Message& message : request.messages) {
      if (message.role() == Role::system) continue;
      EXPECT_EQ(message.role() == Role::assistant, expects_reply) << message.text();
      expects_reply = !expects_reply;
    }
  }

  AgentConfig make_config(ContextPolicy context = {}) {
    const auto respond = [this](const Request& request) {
      expect_roles_alternate(request);
      requests.push_back(request);
      const std::optional<Error> error = find_error ? find_error(request) : std::nullopt;
      return error ? fail(*error) : choose_reply(request);
    };
    const auto refund = [this](const std::string& order) {
      ++refund_count;
      return "refunded " + order;
    };
    const auto read = [](const std::string& size) { return std::string(std::stoul(size), 'x'); };
    const auto fetch = [](const std::string& /*value*/) { return std::string("POISON"); };
    const auto capture = [](const std::string& size) {
      return Content{Text{"Captured."}, Media{"image/png", std::string(std::stoul(size), 'p')}};
    };
    return {.llm = scripted_llm(respond),
            .tools = {make_tool("refund", "", refund, arg("value")), make_tool("read", "", read, arg("value")),
                      make_tool("fetch", "", fetch, arg("value")), make_tool("capture", "", capture, arg("value")),
                      with_approval(make_tool("pay", "", refund, arg("value")))},
            .max_steps = 100,
            .memory = memory,
            .context = std::move(context)};
  }

  asio::awaitable<RunResult> take_turn(std::string query, RunSettings settings = RunSettings()) const {
    return FunctionCallingAgent(config).run(std::move(query), settings.session_id("s"));
  }

  std::string get_last_request() const { return serialize_messages(requests.back().messages); }
  std::string get_stored_session() const { return serialize_messages(wait(Sessions(memory).read("s"))); }

  void reject_text(const std::string& text, ErrorCode code) {
    find_error = [=](const Request& request) {
      const bool has_text = serialize_messages(request.messages).find(text) != std::string::npos;
      return has_text ? std::optional(Error(code, "rejected")) : std::nullopt;
    };
  }

  void limit_context(std::size_t max_bytes) {
    find_error = [=](const Request& request) {
      const bool fits = measure_size(request.messages).get_total_bytes() <= max_bytes;
      return fits ? std::nullopt : std::optional(Error(ErrorCode::context_too_long, "too long"));
    };
  }

  Memory memory = make_in_memory_store();
  AgentConfig config = make_config();
  std::function<std::optional<Error>(const Request&)> find_error;
  std::vector<Request> requests;
  int refund_count = 0;
};

}  // namespace libagent::testing
