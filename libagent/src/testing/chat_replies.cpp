#include <libagent/core/text.hpp>
#include <libagent/testing/chat_replies.hpp>

#include <boost/json/serialize.hpp>

#include <algorithm>
#include <atomic>

namespace libagent::testing {
namespace {

namespace json = boost::json;

class ChatScript {
 public:
  ChatScript() { add_delta({{"role", "assistant"}, {"content", ""}}); }

  void add_text(std::string_view text) {
    while (!text.empty()) {
      const auto word = text.substr(0, text.find(' ', 1));
      add_delta({{"content", word}});
      text.remove_prefix(word.size());
    }
  }

  void add_call(std::size_t index, const ChatCall& call) {
    constexpr std::size_t fragment_bytes = 5;
    static std::atomic<std::size_t> last_id = 0;
    add_call_delta({{"index", index},
                    {"id", "call_" + std::to_string(++last_id)},
                    {"type", "function"},
                    {"function", json::object{{"name", call.name}, {"arguments", ""}}}});
    for (std::string_view rest = call.arguments; !rest.empty();) {
      // Invalid UTF-8 may have no boundary to cut at.
      const auto size = std::max<std::size_t>(utf8_prefix(rest, fragment_bytes).size(), 1);
      add_call_delta({{"index", index}, {"function", json::object{{"arguments", rest.substr(0, size)}}}});
      rest.remove_prefix(size);
    }
  }

  ServerReply finish(std::string_view reason) {
    add_delta(json::object(), json::string_view(reason));
    add_chunk({{"choices", json::array()},
               {"usage", json::object{{"prompt_tokens", chat_input_tokens},
                                      {"completion_tokens", chat_output_tokens},
                                      {"total_tokens", chat_input_tokens + chat_output_tokens}}}});
    return sse_reply(body_ + "data: [DONE]\n\n");
  }

 private:
  // Braces around one JSON value mean an array to some compilers and a copy to others.
  static json::array array_of(json::object element) {
    json::array array;
    array.emplace_back(std::move(element));
    return array;
  }

  void add_call_delta(json::object call) { add_delta({{"tool_calls", array_of(std::move(call))}}); }

  void add_delta(json::object delta, json::value finish_reason = nullptr) {
    add_chunk({{"choices",
                array_of({{"index", 0}, {"delta", std::move(delta)}, {"finish_reason", std::move(finish_reason)}})}});
  }

  void add_chunk(const json::object& fields) {
    json::object chunk{
        {"id", "chatcmpl-scripted"}, {"object", "chat.completion.chunk"}, {"created", 0}, {"model", "scripted"}};
    chunk.insert(fields.begin(), fields.end());
    body_ += "data: " + json::serialize(chunk) + "\n\n";
  }

  std::string body_;
};

}  // namespace

ServerReply chat_text(std::string_view text) { return chat_calls({}, text); }

ServerReply chat_calls(const std::vector<ChatCall>& calls, std::string_view text) {
  ChatScript script;
  script.add_text(text);
  for (std::size_t index = 0; index < calls.size(); ++index) script.add_call(index, calls[index]);
  return script.finish(calls.empty() ? "stop" : "tool_calls");
}

ServerReply chat_error(int status, std::string_view message, std::string_view code) {
  json::object error{{"message", message},
                     {"type", status >= 500 ? "server_error" : "invalid_request_error"},
                     {"param", nullptr},
                     {"code", nullptr}};
  if (status == 429) error["type"] = "requests";
  if (!code.empty()) error["code"] = code;
  return json_reply(json::serialize(json::object{{"error", std::move(error)}}), status);
}

ServerReply sse_reply(std::string body) {
  return {.headers = {{"Content-Type", "text/event-stream"}}, .body = std::move(body)};
}

ServerReply json_reply(std::string body, int status) {
  return {.status = status, .headers = {{"Content-Type", "application/json"}}, .body = std::move(body)};
}

}  // namespace libagent::testing
