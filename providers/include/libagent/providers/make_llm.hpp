#pragma once

#include <libagent/core/llm.hpp>
#include <libagent/core/retry.hpp>
#include <libagent/core/secret.hpp>
#include <libagent/net/http_options.hpp>
#include <libagent/providers/model_profile.hpp>
#include <libagent/providers/provider.hpp>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace libagent {

/// A reply past one of these fails at once with `limit_exceeded`.
struct ReplyLimits {
  std::size_t max_event_bytes = std::size_t{32} << 20;    ///< One event, or a reply that is not streamed.
  std::size_t max_content_bytes = std::size_t{32} << 20;  ///< Text, reasoning, signatures and arguments together.
  std::size_t max_stream_bytes = std::size_t{1} << 30;    ///< All that is received.
  std::size_t max_parts = 4096;                           ///< Tool calls and other blocks.
  std::size_t max_depth = 128;                            ///< Levels of JSON in an event. At most `max_json_depth`.
  std::size_t max_values = 1'000'000;  ///< JSON values in an event, each of which takes 40 bytes while it is read.
};

struct LLMOptions {
  std::string base_url{};  ///< As in the provider's own SDK.
  Secret api_key{};        ///< If neither this nor the next is set, the provider's usual variable is read.
  /// For keys that rotate: awaited before each request, by many runs at once, so it should cache.
  std::function<boost::asio::awaitable<std::string>()> api_key_source{};
  ModelSettings settings{};  ///< For what a request leaves unset.
  Headers headers{};         ///< Added to each request, replacing ours of the same name.
  bool stream = true;        ///< Whether to ask for a streamed reply. Either kind is understood.
  RetryPolicy retry{};
  HttpOptions http{};
  ReplyLimits limits{};
  /// Replaces the profile that the model's name selects, as for a deployment whose name hides the model.
  std::optional<ModelProfile> profile{};
};

/// A model named as `provider:model`, with retries. Needs no running loop and opens no connection. Throws `Error` with
/// `invalid_config` for an unknown provider, a bad option, or a missing key.
LLM make_llm(std::string_view spec);
LLM make_llm(std::string_view spec, LLMOptions options);
LLM make_llm(const Provider& provider, std::string model, LLMOptions options);

}  // namespace libagent
