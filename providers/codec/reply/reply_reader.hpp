#pragma once

#include "codec/codec.hpp"
#include "codec/error/provider_error.hpp"
#include "codec/reply/delta_pattern.hpp"

#include <libagent/net/http_client.hpp>
#include <libagent/net/sse_parser.hpp>

namespace libagent::detail {

/// Turns an HTTP reply, in pieces of any size, into a `Reply`. It goes by the status and the first byte of the body,
/// since servers mislabel the content type. Does no I/O. Any call may throw `ProviderFailure`, or `Error` for a limit.
class ReplyReader final : public ResponseSink, private SseParser::Handler {
 public:
  ReplyReader(const Codec& codec, ReplyObserver& observer, const ReplyLimits& limits);

  /// Keeps `request` alive only for as long as it may be sent again, so that a stream in flight does not hold it.
  void hold_until_head(std::shared_ptr<const void> request) { request_ = std::move(request); }

  void on_head(ResponseHead head) override;
  void on_body(std::string_view bytes) override;
  bool congested() override;
  boost::asio::awaitable<void> drained() override { return observer_.drained(); }
  std::optional<Duration> get_trailer_timeout() const override;

  /// Whether the outcome is known even though the HTTP message did not end properly.
  bool knows_outcome() const;
  /// Reads the rest of a response; `ended_cleanly` if its HTTP message did end properly. Returns "" if the reply is
  /// complete. Otherwise it returns the token for the request that continues it, whose response is read next.
  std::string end_response(bool ended_cleanly);
  /// Returns the reply, after its last response has ended.
  Reply take_reply();
  /// Reports the usage so far to the observer, because the reply will not be returned. What the provider has not
  /// reported is estimated, unless it did not accept `request`. `is_rejection` says that it answered with an error,
  /// or that the connection failed.
  void discard_usage(const Request& request, bool is_rejection);
  bool is_request_sent() const { return is_request_sent_ || details_.status != 0; }
  /// Whether the server has the request and has been silent for so long that a failure now is probably a gateway's
  /// timeout. The model may still be generating, and each retry would fail the same way and be billed.
  bool is_after_long_silence() const;
  /// What the head said.
  const ErrorDetails& details() const { return details_; }
  std::optional<bool> server_wants_retry() const { return server_wants_retry_; }

 private:
  enum class Form : std::uint8_t { unknown, events, whole };

  bool failed() const { return details_.status / 100 != 2; }
  void on_event(std::string_view type, std::string_view data) override;
  void parse_event(std::string_view type, std::string_view data);
  void read_whole_body();
  void read_failure_head(const ResponseHead& head);

  ReplyObserver& observer_;
  const ReplyLimits& limits_;
  ReplyBuilder builder_;
  std::unique_ptr<Decoder> decoder_;
  SseParser events_;
  DeltaPattern pattern_;
  ErrorDetails details_;
  std::optional<bool> server_wants_retry_;
  Form form_ = Form::unknown;
  bool at_end_ = false;  // An event that lacks its blank line may have been cut, which is not a fault of its JSON.
  std::shared_ptr<const void> request_;
  Clock::time_point last_activity_time_;
  bool is_request_sent_ = false;
  bool exceeds_token_limit_ = false;
  std::string body_;
  std::string redirect_location_;
  std::size_t received_ = 0;
};

}  // namespace libagent::detail
