#pragma once

#include "codec/codec.hpp"
#include "driver/endpoint.hpp"

#include <libagent/net/http_client.hpp>

#include <mutex>

namespace libagent::detail {

class ReplyReader;
struct ProviderFailure;

/// The one driver: sends a codec's request and feeds it the reply. One attempt; retries are a wrapper's business.
class HttpLLM final : public BaseLLM {
 public:
  HttpLLM(Provider provider, const std::string& model, LLMOptions options);

  std::string name() const override { return provider_.name + ":" + target_.model; }
  bool supports_output(const Request& request) const override;
  boost::asio::awaitable<Reply> complete(const Request& request, ReplyObserver& observer) override;

 private:
  boost::asio::awaitable<Secret> rotated_key();
  const HttpRequest& encode(const Request& request, const Secret& key, std::string_view continuation_token,
                            ReplyReader& holder) const;
  [[noreturn]] void throw_cut_short(const Error& error, const ReplyReader& reader) const;
  Reply finish(ReplyReader& reader, const Request& request) const;
  Error error_for(const ProviderFailure& failure, const ReplyReader& reader, const Secret& key) const;

  Provider provider_;
  LLMOptions options_;
  Endpoint endpoint_;
  Target target_;
  const Codec& codec_;
  std::string request_target_;
  HttpClient client_;

  std::mutex mutex_;
  Secret latest_key_;  // Keeps a rotated key known between requests, when tools run.
};

}  // namespace libagent::detail
