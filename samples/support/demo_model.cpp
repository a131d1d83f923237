#include "support/demo_model.hpp"

#include <libagent/core/environment.hpp>
#include <libagent/testing/chat_replies.hpp>

#include <iostream>

namespace libagent::samples {
namespace {

std::vector<std::string> results_since_question(const boost::json::value& request) {
  constexpr std::string_view observation = "Observation: ";
  std::vector<std::string> results;
  for (const auto& message : request.at("messages").as_array()) {
    const auto& role = message.at("role");
    if (role != "tool" && role != "user") continue;
    const std::string_view text = message.at("content").as_string();
    if (role == "tool") {
      results.emplace_back(text);
    } else if (text.starts_with(observation)) {
      results.emplace_back(text.substr(observation.size()));
    } else {
      results.clear();
    }
  }
  return results;
}

testing::ServerReply play_model(const testing::ReceivedRequest& received) {
  const auto request = received.json();
  const bool native = request.as_object().contains("tools");
  const auto act = [native](const std::string& thought, const testing::ChatCall& call) {
    if (native) return testing::chat_calls({call}, thought);
    return testing::chat_text("Thought: " + thought + "\nAction: " + call.name + "\nAction Input: " + call.arguments);
  };
  const auto results = results_since_question(request);
  if (results.empty()) return act("I will look up the weather.", {"get_weather", R"({"city":"Lisbon"})"});
  if (results.size() == 1) return act("Now the sum.", {"add", R"({"a":19,"b":23})"});
  return testing::chat_text((native ? "" : "Final Answer: ") + results[0] + " 19 + 23 is " + results[1] + ".");
}

class ServedLLM final : public LLMWrapper {
 public:
  ServedLLM(std::unique_ptr<testing::ScriptedServer> server, LLM client)
      : LLMWrapper(std::move(client)), server_(std::move(server)) {}

  boost::asio::awaitable<Reply> complete(const Request& request, ReplyObserver& observer) override {
    return inner().complete(request, observer);
  }

 private:
  std::unique_ptr<testing::ScriptedServer> server_;
};

}  // namespace

LLM named_or_scripted_model(const std::optional<std::string>& spec, LLMOptions options) {
  if (spec) {
    options.api_key = first_variable({"LIBAGENT_API_KEY"});
    return make_llm(*spec, std::move(options));
  }
  std::cerr << "No --model given, so a scripted server on loopback plays the model. The tools really run.\n"
            << "Whatever you ask, it answers: " << demo_question << "\n\n";
  auto server =
      std::make_unique<testing::ScriptedServer>(play_model, testing::ServerOptions{.http2 = options.http.http2});
  options.base_url = server->base_url();
  options.http.ca_file = server->ca_file();
  options.api_key = "key-of-the-scripted-server";
  return std::make_shared<ServedLLM>(std::move(server), make_llm("openai:scripted", std::move(options)));
}

}  // namespace libagent::samples
