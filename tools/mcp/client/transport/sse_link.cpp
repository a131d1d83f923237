#include "mcp/client/transport/http_link.hpp"

namespace libagent::mcp {
namespace {

// HTTP+SSE: everything from the server comes on one stream, whose first event says where to POST.
class SseLink final : public HttpLink {
 public:
  explicit SseLink(std::shared_ptr<const ClientSettings> settings) : HttpLink(std::move(settings)) {
    stream_->background = true;
  }

  asio::awaitable<void> open() override {
    co_await renew_credentials(*stream_);
    {
      const std::scoped_lock lock(stream_mutex_);
      transmit(stream_, home_);
    }
    co_await await_opening(*stream_, settings_->options.connect_timeout);
    if (stream_->opened()) co_return;
    if (const auto error = stream_->take().error) std::rethrow_exception(error);
    throw settings_->failure(stream_->done() ? ErrorCode::protocol : ErrorCode::timeout, "sent no `endpoint` event");
  }

 private:
  asio::awaitable<void> carry(Pending& pending) override {
    if (&pending == stream_.get()) co_return co_await read_stream();
    Response response(*this, pending);
    co_await exchange("POST", pending, response);
    if (response.head.status == 404) {
      retire();
      throw NotDelivered(settings_->failure(ErrorCode::connection, "has ended the session", 404));
    }
    check_status(response);
  }

  asio::awaitable<void> read_stream() {
    Response response(*this, *stream_);
    try {
      co_await exchange("GET", *stream_, response);
      check_status(response);
    } catch (const Error& error) {
      end_with(error);
      throw;
    }
    end_with(settings_->failure(ErrorCode::connection, "ended its event stream"));
  }

  bool answers_in_response() const override { return false; }
  void on_head(const ResponseHead& /*head*/, Pending& /*pending*/) override {}

  void on_endpoint(std::string_view uri, Pending& stream) override {
    if (&stream != stream_.get()) return;
    move_target(uri);
    stream.mark_open();
  }

  void shut() override {
    const std::scoped_lock lock(stream_mutex_);
    stream_->cancel_carrier();
    mark_finished();
  }

  std::mutex stream_mutex_;
  const std::shared_ptr<Pending> stream_ = std::make_shared<Pending>();
};

}  // namespace

std::shared_ptr<Link> make_sse_link(std::shared_ptr<const ClientSettings> settings) {
  return std::make_shared<SseLink>(std::move(settings));
}

}  // namespace libagent::mcp
