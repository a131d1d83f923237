#include "mcp/server/refusals.hpp"
#include "mcp/server/service.hpp"
#include "mcp/wire/line_channel.hpp"
#include "mcp/wire/message_parser.hpp"

#include <fcntl.h>

namespace libagent::mcp {
namespace {

constexpr std::size_t max_line_backlog = std::size_t{1} << 20;

// Only its strand uses it.
class LineSession final : public Outlet,
                          public LineChannel::Receiver,
                          public std::enable_shared_from_this<LineSession> {
 public:
  LineSession(std::shared_ptr<Service> service, const asio::any_io_executor& strand, int input, int output)
      : service_(std::move(service)),
        strand_(strand),
        channel_(std::make_shared<LineChannel>(strand, input, output, service_->options().max_message_bytes)) {}
  LineSession(const LineSession&) = delete;
  LineSession& operator=(const LineSession&) = delete;
  virtual ~LineSession() = default;

  asio::awaitable<void> serve() {
    std::exception_ptr failure;
    try {
      for (bool more = true; more;) {
        if (congested()) co_await channel_->drain(max_line_backlog, Clock::time_point::max());
        more = co_await channel_->read(*this);
      }
      // A client that pipes its requests in and closes the pipe still wants the answers.
      peer_.cancel_requests(true);
      const auto deadline = deadline_after(service_->options().stop_timeout);
      while (peer_.requests() > 0 && get_current_time() < deadline) co_await request_ended_.wait(deadline);
      giving_up_ = true;
      peer_.cancel_requests(false);
      while (peer_.requests() > 0) co_await request_ended_.wait();
      co_await channel_->drain(0, deadline_after(std::chrono::seconds(5)));
    } catch (...) {
      failure = std::current_exception();
    }
    co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
    peer_.cancel_requests(false);
    while (peer_.requests() > 0) co_await request_ended_.wait();
    channel_->close();
    if (failure) std::rethrow_exception(failure);
  }

  void send(std::string_view message) override { channel_->send(message, strand_); }
  bool congested() override { return channel_->backlog() > max_line_backlog; }

 private:
  void on_line(std::string_view line) override {
    auto parsed = parse_rpc_text(line);
    if (!parsed) return send(error_text(nullptr, {rpc_code::parse_error, "Parse error"}));
    RpcMessage message(std::move(*parsed));
    if (message.kind == RpcMessage::Kind::invalid) return send(error_text(message.id, not_a_message()));
    if (message.kind != RpcMessage::Kind::request) return peer_.hear(std::move(message));

    const json::value id = message.id;
    Inquiry inquiry{std::move(message), peer_, *this};
    const std::string& method = inquiry.message.method;
    // Requests start in order, so one that follows `initialize` finds it done.
    greeted_ = greeted_ || (method == "initialize" && !inquiry.looks_stateless());
    inquiry.stateless = inquiry.looks_stateless() || (!greeted_ && method != "ping");
    const bool endless = method == "subscriptions/listen";
    constexpr std::size_t max_subscriptions = 64;
    if (endless && subscriptions_ >= max_subscriptions)
      return send(error_text(id, {rpc_code::refused, "Too many subscriptions"}));
    if (!launch(json_text(id), respond(std::move(inquiry)), endless)) send(error_text(id, id_in_use()));
    if (greeted_ && !std::exchange(announcing_, true)) launch("", service_->announce_changes(*this, "{}", ""), true);
  }

  void on_long_line(std::string_view ends) override {
    const std::int64_t id = id_at_an_end(ends);
    send(error_text(id != 0 ? json::value(id) : json::value(), too_large(service_->options())));
  }

  void on_endless_line() override { send(error_text(nullptr, too_large(service_->options()))); }

  bool launch(std::string key, asio::awaitable<void> work, bool endless) {
    const auto task = std::make_shared<CancellableTask>(strand_);
    if (!peer_.begin(key, task, endless)) return false;
    subscriptions_ += endless ? 1 : 0;
    task->start(std::move(work), {},
                [self = shared_from_this(), key = std::move(key), endless](const std::exception_ptr&) {
                  self->subscriptions_ -= endless ? 1 : 0;
                  self->peer_.end(key);
                  self->request_ended_.notify();
                });
    return true;
  }

  asio::awaitable<void> respond(Inquiry inquiry) {
    const auto cancellation = co_await asio::this_coro::cancellation_state;
    std::string response;
    try {
      response = co_await service_->answer(inquiry);
    } catch (const MCPError& error) {
      response = error_text(inquiry.message.id, error);
    } catch (...) {
      // The text of any other exception stays in the server.
      const char* text = giving_up_ ? "Cancelled: the input ended, and stop_timeout passed" : "Internal error";
      response = error_text(inquiry.message.id, {rpc_code::internal, text});
    }
    if (cancellation.cancelled() == asio::cancellation_type::none || giving_up_) send(response);
  }

  std::shared_ptr<Service> service_;
  asio::any_io_executor strand_;
  std::shared_ptr<LineChannel> channel_;
  Peer peer_;
  AsyncEvent request_ended_;
  std::size_t subscriptions_ = 0;
  bool giving_up_ = false;
  bool greeted_ = false;
  bool announcing_ = false;
};

// Being non-blocking is shared by all copies of a descriptor, the shell's terminal among them, so it is put back.
class BorrowedDescriptor {
 public:
  explicit BorrowedDescriptor(int number) : number_(number), flags_(fcntl(number, F_GETFL)) {
    if (flags_ < 0) throw Error(ErrorCode::invalid_config, "the descriptor " + std::to_string(number) + " is not open");
  }
  BorrowedDescriptor(const BorrowedDescriptor&) = delete;
  BorrowedDescriptor& operator=(const BorrowedDescriptor&) = delete;
  ~BorrowedDescriptor() { fcntl(number_, F_SETFL, flags_); }

  int copy() const { return fcntl(number_, F_DUPFD_CLOEXEC, 3); }

 private:
  int number_;
  int flags_;
};

}  // namespace

asio::awaitable<void> serve_lines(std::shared_ptr<Service> service, int input, int output) {
  const BorrowedDescriptor in(input);
  const BorrowedDescriptor out(output);
  const auto strand = ensure_strand(co_await asio::this_coro::executor);
  const auto session = std::make_shared<LineSession>(std::move(service), strand, in.copy(), out.copy());
  const auto task = std::make_shared<CancellableTask>(strand);
  co_await task->run(session->serve());
}

}  // namespace libagent::mcp
