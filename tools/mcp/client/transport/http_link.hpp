#pragma once

#include "mcp/client/transport/link.hpp"

#include <libagent/net/sse_parser.hpp>

namespace libagent::mcp {

/// What the two HTTP transports share.
class HttpLink : public Link {
 public:
  explicit HttpLink(std::shared_ptr<const ClientSettings> settings);

 protected:
  /// One HTTP response. An event stream's messages go to the link as they come; any other body is kept.
  class Response final : public ResponseSink, private SseParser::Handler {
   public:
    Response(HttpLink& link, Pending& pending) : link_(link), pending_(pending) {}
    Response(const Response&) = delete;
    Response& operator=(const Response&) = delete;
    ~Response() = default;

    bool ok() const { return head.status / 100 == 2; }
    bool is_stream() const { return parser_.has_value(); }
    /// Makes it ready for another response of the same stream.
    void reset();
    void end();

    ResponseHead head;
    std::string body;
    std::string last_event_id;
    Duration retry = std::chrono::seconds(1);

   private:
    void on_head(ResponseHead response_head) override;
    void on_body(std::string_view bytes) override;
    std::optional<Duration> get_trailer_timeout() const override;
    void on_event(std::string_view type, std::string_view data) override;
    void on_field(std::string_view name, std::string_view value) override;
    void on_empty_event() override { last_event_id = next_event_id_; }

    HttpLink& link_;
    Pending& pending_;
    std::optional<SseParser> parser_;
    std::string next_event_id_;
    bool is_body_encoded_ = false;
    mutable std::optional<Clock::time_point> give_up_at_;
  };

  void transmit(const std::shared_ptr<Pending>& pending, const asio::any_io_executor& executor) final;
  /// The HTTP exchanges of one message.
  virtual asio::awaitable<void> carry(Pending& pending) = 0;
  /// Whether a request that has no answer when they end has failed.
  virtual bool answers_in_response() const { return true; }
  virtual void on_head(const ResponseHead& head, Pending& pending) = 0;
  virtual void on_endpoint(std::string_view /*uri*/, Pending& /*stream*/) {}

  /// Sends `pending`'s headers, and for a POST its text, to the current target. Follows a redirect within the origin.
  asio::awaitable<void> exchange(std::string_view method, Pending& pending, Response& response);
  /// Asks the host's callbacks for the headers of `pending`.
  asio::awaitable<void> renew_credentials(Pending& pending);
  /// Throws for a status that is not a success.
  void check_status(const Response& response) const;
  /// Later exchanges go to `reference`. Throws `Error` with `protocol` if that is of another origin.
  void move_target(std::string_view reference);

 private:
  asio::awaitable<void> carry_in_time(Pending& pending);

  std::atomic<std::size_t> in_background_ = 0;
  std::mutex state_mutex_;
  std::string target_;
  std::shared_ptr<const HostHeaders> credentials_;  // The latest, for what is sent in the background.
};

}  // namespace libagent::mcp
