#pragma once

#include <libagent/testing/scripted_server.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace libagent::testing {

/// The usage that every reply from `chat_text` and `chat_calls` reports.
inline constexpr int chat_input_tokens = 10;
inline constexpr int chat_output_tokens = 5;

struct ChatCall {
  std::string name{};
  std::string arguments = "{}";  ///< Sent as given, even if it is not JSON.
};

/// An OpenAI Chat Completions stream: `text` word by word, a finish chunk, a usage chunk and `[DONE]`.
ServerReply chat_text(std::string_view text);

/// A stream that says `text`, if any, and then calls tools. Arguments come in fragments of a few whole characters.
/// Each call built in this process gets an id of its own.
ServerReply chat_calls(const std::vector<ChatCall>& calls, std::string_view text = {});

/// OpenAI's JSON error. An empty `code` is sent as null.
ServerReply chat_error(int status, std::string_view message, std::string_view code = {});

/// `body` as `text/event-stream`.
ServerReply sse_reply(std::string body);

/// `body` as `application/json`.
ServerReply json_reply(std::string body, int status = 200);

}  // namespace libagent::testing
