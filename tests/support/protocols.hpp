#pragma once

#include "codec/error/provider_error.hpp"
#include "support/fixtures.hpp"
#include "support/json/json_view.hpp"

#include <array>
#include <filesystem>

/// Writing and reading the four protocols from a server's side, and driving the codecs without a socket.
namespace libagent::testing {

inline constexpr std::array all_protocols{Protocol::openai_chat, Protocol::openai_responses, Protocol::anthropic,
                                          Protocol::gemini};

/// `provider:model` for a preset that speaks `protocol`.
std::string spec_of(Protocol protocol);
/// From `openai-chat`, `openai-responses`, `anthropic` or `gemini`.
Protocol protocol_named(std::string_view name);

json::value read_json_file(const std::filesystem::path& file);
/// The JSON files in `folder` and below it, sorted.
std::vector<std::filesystem::path> json_files(const std::filesystem::path& folder);

/// What a model says, in no protocol.
struct WireTurn {
  std::string text{};
  std::vector<ToolCall> calls{};  ///< Gemini leaves the ids out.
  std::string signature{};        ///< If set, the turn starts with signed reasoning.
};

/// A whole JSON reply.
ServerReply whole_reply(Protocol protocol, const WireTurn& turn);
/// A stream, for a turn without a signature.
ServerReply streamed_reply(Protocol protocol, const WireTurn& turn);
/// Each payload as one event.
std::string sse(std::initializer_list<std::string_view> payloads);

/// A call, a result or a signature in a request, or the start of a message that holds any.
struct WireEntry {
  std::string kind;  ///< `message`, `call`, `result` or `signature`.
  std::string id{};
  std::string text{};       ///< The role, the tool's name, the result, or the signature.
  json::value arguments{};  ///< Of a call.

  bool operator==(const WireEntry&) const = default;
};
std::ostream& operator<<(std::ostream& out, const WireEntry& entry);

/// In the order in which they stand in the request's body.
std::vector<WireEntry> entries_of(Protocol protocol, const json::value& body);

/// Feeds a reply to the decoder in pieces of the sizes that `next_size` gives. Throws `ProviderFailure` or `Error`.
Reply decode(Protocol protocol, int status, std::string_view body, const std::function<std::size_t()>& next_size,
             ReplyObserver& observer);

/// The origin of the messages that `encode` counts as the model's own.
std::string origin_of(const Provider& provider, const std::string& model);
/// The body of a streamed request.
json::value encode(const Provider& provider, const std::string& model, const Request& request);

}  // namespace libagent::testing
