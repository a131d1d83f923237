#pragma once

#include <libagent/core/request.hpp>
#include <libagent/providers/protocol.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace libagent {

/// When a provider can be given a schema for its answer. Otherwise the model is given a tool to answer with.
enum class NativeOutput : std::uint8_t { never, without_tools, always };

/// How a Chat Completions server is asked to reason.
enum class EffortField : std::uint8_t {
  reasoning_effort,  ///< `"reasoning_effort": "low"`
  reasoning_object,  ///< `"reasoning": {"effort": "low"}`
  thinking_switch,   ///< `"thinking": {"type": "enabled"}`, and `reasoning_effort`
};

/// Where a server departs from its protocol. Those after `prompt_caching` concern Chat Completions only.
struct Quirks {
  NativeOutput native_output = NativeOutput::without_tools;
  bool prompt_caching = true;  ///< Sends Anthropic's cache marks. The other protocols cache unasked.
  std::string max_tokens_field = "max_tokens";
  std::string seed_field = "seed";
  EffortField effort_field = EffortField::reasoning_effort;
  bool stream_options = true;         ///< Asks for usage in streams.
  bool returns_reasoning = true;      ///< The model's own reasoning text goes back to it.
  bool reasoning_with_calls = false;  ///< Each message with calls needs a `reasoning_content`, even an empty one.
  bool bounded_call_ids = false;      ///< Ids must be at most 40 characters.
  bool short_call_ids = false;        ///< Ids must be nine letters or digits.
  bool no_user_after_tool = false;    ///< An assistant message must stand between a result and a user message.
  bool document_urls = false;         ///< A PDF is a `document_url` part.
  bool file_parts = true;             ///< A file, such as a PDF, is accepted as a `file` part.
  /// The values of `reasoning_effort` that the server accepts for any model; empty accepts all.
  std::vector<ReasoningEffort> efforts{};
  std::optional<int> default_max_tokens{};             ///< For a server whose own default truncates ordinary replies.
  std::optional<int> default_unstreamed_max_tokens{};  ///< Replaces that default in a request that is not streamed.
  bool truncates_max_tokens = false;     ///< Asks the server to lower a `max_tokens` that exceeds the context window.
  bool output_schema_in_prompt = false;  ///< The server only constrains decoding, so the prompt states the schema too.
  bool forwards_cache_control = false;   ///< The server passes `cache_control` to a model whose profile needs it.
};

/// A provider is a row of data.
struct Provider {
  std::string name;
  Protocol protocol = Protocol::openai_chat;
  std::string base_url{};  ///< Empty if the caller must give one.
  /// What the provider's own SDK adds to its base URL, such as `/v1`. Not added to a URL that has a version already.
  std::string api_path{};
  std::vector<std::string> key_variables{};
  std::vector<std::string> base_url_variables{};
  std::string key_header = "authorization";
  std::string key_prefix = "Bearer ";
  bool needs_key = true;  ///< At its own base URL. Any other may be used without a key.
  Headers headers{};
  Quirks quirks{};
  std::vector<Protocol> other_protocols{};  ///< Also served at `base_url`. A model's profile may select one.
  /// Read if there is no key. The value is sent as `authorization: Bearer`.
  std::vector<std::string> token_variables{};
  Headers header_variables{};  ///< Pairs of a header and the variable that holds its value, if that is set.
};

/// Lets `make_llm` find `provider` by name, in the whole process. Throws `Error` with `invalid_config` if the name is
/// taken. Safe on any thread, as are the two below.
void register_provider(Provider provider);
/// A copy, to change and pass to `make_llm`. Throws `Error` with `invalid_config`, listing the known names.
Provider find_provider(std::string_view name);
std::vector<std::string> provider_names();

}  // namespace libagent
