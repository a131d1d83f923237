#include "driver/http_llm.hpp"

#include "codec/reply/reply_reader.hpp"
#include "codec/request/encoding.hpp"
#include "codec/wire_names.hpp"
#include "driver/large_messages.hpp"
#include "profiles/registry.hpp"

namespace libagent::detail {

namespace {

constexpr std::size_t max_provider_message_bytes = 2000;

// Whether `code` interrupted a request that the provider has probably accepted.
bool is_transport_failure(ErrorCode code, const ReplyReader& reader) {
  if (code == ErrorCode::connection) return reader.is_after_long_silence();
  return code == ErrorCode::truncated || code == ErrorCode::timeout || code == ErrorCode::protocol;
}

}  // namespace

HttpLLM::HttpLLM(Provider provider, const std::string& model, LLMOptions options)
    : provider_(std::move(provider)),
      options_(std::move(options)),
      endpoint_(provider_, options_),
      target_(provider_, to_valid_utf8(model), options_.profile ? *options_.profile : find_model_profile(model),
              endpoint_.url, options_.stream),
      codec_(codec_for(target_.protocol)),
      request_target_(endpoint_.target(codec_.path(target_))),
      client_(endpoint_.url, options_.http) {
  if (options_.limits.max_depth > max_json_depth) {
    throw Error(ErrorCode::invalid_config, "max_depth must be at most " + std::to_string(max_json_depth));
  }
  detail::validate_profile(target_.profile);
  for (const auto& [name, item] : codec_.get_header_items(target_)) endpoint_.append_header_item(name, item);
}

bool HttpLLM::supports_output(const Request& request) const {
  const NativeOutput native = provider_.quirks.native_output;
  return (native == NativeOutput::always || (native == NativeOutput::without_tools && request.tools.empty())) &&
         target_.profile.accepts_output_schema && codec_.expresses_output(*request.output, target_);
}

asio::awaitable<Secret> HttpLLM::rotated_key() {
  const std::string key = co_await options_.api_key_source();
  const std::scoped_lock lock(mutex_);
  latest_key_ = trimmed_key(key);
  co_return latest_key_;
}

Error HttpLLM::error_for(const ProviderFailure& failure, const ReplyReader& reader, const Secret& key) const {
  ErrorDetails details = reader.details();
  details.provider_message = clip(to_valid_utf8(key.erase_from(redact(failure.message))), max_provider_message_bytes);
  details.retryable = reader.server_wants_retry().value_or(failure.retryable);
  if (details.request_id.empty()) details.request_id = failure.request_id;
  if (!details.retry_after) details.retry_after = failure.retry_after;
  std::string message = name() + " failed (" + std::string(to_string(failure.code)) + ", status " +
                        std::to_string(details.status) + "): " + details.provider_message;
  return {failure.code, std::move(message), std::move(details)};
}

// These three keep their variables out of the coroutine's frame, which every stream in flight holds.

const HttpRequest& HttpLLM::encode(const Request& request, const Secret& key, std::string_view continuation_token,
                                   ReplyReader& holder) const {
  struct Encoded {
    explicit Encoded(RequestBody encoded) : body(std::move(encoded)) {}
    RequestBody body;
    std::string signature;
    HttpRequest http;
  };
  RequestSettings settings = resolve_settings(request, options_.settings, target_);
  settings.continuation_token = continuation_token;
  const auto made = std::make_shared<Encoded>(codec_.encode(request, settings, target_));
  HttpRequest& http = made->http = {.method = "POST", .target = request_target_, .body = made->body.take_pieces()};
  http.headers.reserve(endpoint_.headers.all().size() + 1);
  http.headers.assign(endpoint_.headers.all().begin(), endpoint_.headers.all().end());
  if (endpoint_.sends_key && !key.empty())
    http.headers.emplace_back(endpoint_.key_header, made->signature.append(endpoint_.key_prefix).append(key.reveal()));
  holder.hold_until_head(made);
  return http;
}

void HttpLLM::throw_cut_short(const Error& error, const ReplyReader& reader) const {
  ErrorDetails details = reader.details();
  // The provider may still be generating, and billing, the reply to a request that timed out.
  const bool has_timed_out = error.code() == ErrorCode::timeout && reader.is_request_sent();
  details.retryable = error.details().retryable && !has_timed_out && !reader.is_after_long_silence();
  throw Error(error.code(), name() + ": " + error.what(), std::move(details));
}

Reply HttpLLM::finish(ReplyReader& reader, const Request& request) const {
  Reply reply = reader.take_reply();
  restore_tool_names(reply, request.tools);
  restore_argument_keys(reply, request.tools, target_.schema_dialect);
  reply.origin = target_.origin;
  reply.request_id = reader.details().request_id;
  return reply;
}

asio::awaitable<Reply> HttpLLM::complete(const Request& request, ReplyObserver& observer) {
  Secret key = endpoint_.key;
  if (options_.api_key_source) key = co_await rotated_key();
  if (claim_large_encoding(request, target_)) co_await encode_off_loop(request, options_.settings, target_);
  ReplyReader reader(codec_, observer, options_.limits);
  std::string continuation_token;
  try {
    do {
      bool ended_cleanly = true;
      try {
        co_await client_.send(encode(request, key, continuation_token, reader), reader);
      } catch (const Error& error) {
        if (!is_transport_failure(error.code(), reader)) throw;
        if (!reader.knows_outcome()) throw_cut_short(error, reader);
        ended_cleanly = false;
      }
      continuation_token = reader.end_response(ended_cleanly);
    } while (!continuation_token.empty());
    co_return finish(reader, request);
  } catch (const ProviderFailure& failure) {
    reader.discard_usage(request, failure.code != ErrorCode::truncated);
    throw error_for(failure, reader, key);
  } catch (const Error& error) {
    reader.discard_usage(request, error.code() == ErrorCode::connection && !reader.is_after_long_silence());
    throw;
  } catch (...) {
    reader.discard_usage(request, false);
    throw;
  }
}

}  // namespace libagent::detail
