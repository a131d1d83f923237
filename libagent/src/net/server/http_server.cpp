#include "net/server/served_connection.hpp"

#include <libagent/core/error.hpp>
#include <libagent/net/http_client.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <fcntl.h>
#include <unordered_map>

namespace libagent {

class HttpServer::Listener : public std::enable_shared_from_this<Listener> {
 public:
  Listener(const asio::any_io_executor& executor, const HttpServerOptions& options, HttpHandler handler,
           HttpErrorHandler on_error)
      : options_(options),
        handler_(std::move(handler)),
        on_error_(std::move(on_error)),
        acceptor_(get_io_executor(executor)) {
    if (!handler_) throw Error(ErrorCode::invalid_config, "an HTTP server needs a handler");
    const std::string address(std::exchange(options_.address, {}));
    try {
      listen({asio::ip::make_address(address == "localhost" ? "127.0.0.1" : address), options.port});
    } catch (const boost::system::system_error& error) {
      throw Error(ErrorCode::invalid_config, "cannot listen on the IP address '" + address + "', port " +
                                                 std::to_string(options.port) + ": " + error.code().message());
    }
    accepting_ = std::make_shared<CancellableTask>(acceptor_.get_executor());
  }

  const asio::ip::tcp::endpoint& endpoint() const { return endpoint_; }
  void stop() { accepting_->cancel(); }

  static asio::awaitable<void> run(std::shared_ptr<Listener> self) {
    std::exception_ptr failure;
    try {
      co_await self->accepting_->run(self->accept());
    } catch (...) {
      if (!self->accepting_->is_cancelled()) failure = std::current_exception();
    }
    self->acceptor_.close();
    const auto cancellation = co_await asio::this_coro::cancellation_state;
    const bool cancelled = cancellation.cancelled() != asio::cancellation_type::none;
    co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
    for (const auto& connection : self->connections()) connection->stop();
    while (self->count() > 0) co_await self->all_closed_.wait();
    co_await asio::this_coro::reset_cancellation_state();
    if (failure) std::rethrow_exception(failure);
    if (cancelled) throw_cancelled();
  }

 private:
  void listen(const asio::ip::tcp::endpoint& requested) {
    acceptor_.open(requested.protocol());
    fcntl(acceptor_.native_handle(), F_SETFD, FD_CLOEXEC);
    acceptor_.set_option(asio::socket_base::reuse_address(true));
    const int on = 1;
    if (options_.reuse_port) setsockopt(acceptor_.native_handle(), SOL_SOCKET, SO_REUSEPORT, &on, sizeof on);
    acceptor_.bind(requested);
    acceptor_.listen();
    endpoint_ = acceptor_.local_endpoint();
  }

  asio::awaitable<void> accept() {
    // Those who are being refused hold a socket too, so beyond this many, newcomers wait in the system's queue.
    constexpr std::size_t max_rejected = 64;
    while (!accepting_->is_cancelled()) {
      auto [error, socket] = co_await acceptor_.async_accept(asio::as_tuple(asio::use_awaitable));
      if (!error) admit(std::move(socket));
      // Such as being out of descriptors, which trying again at once would not cure.
      if (error) co_await sleep_for(Duration(50));
      while (count() > max_rejected && count() - max_rejected > options_.max_connections)
        co_await sleep_for(Duration(50));
    }
  }

  void admit(asio::ip::tcp::socket socket) {
    fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
    const auto connection = std::make_shared<ServedConnection>(std::move(socket), options_, handler_, on_error_);
    const std::scoped_lock lock(mutex_);
    connections_.emplace(connection.get(), connection);
    connection->begin(connections_.size() > options_.max_connections, [self = shared_from_this(), key = &*connection] {
      const std::scoped_lock later(self->mutex_);
      self->connections_.erase(key);
      if (self->connections_.empty()) self->all_closed_.notify();
    });
  }

  std::size_t count() {
    const std::scoped_lock lock(mutex_);
    return connections_.size();
  }

  std::vector<std::shared_ptr<ServedConnection>> connections() {
    const std::scoped_lock lock(mutex_);
    std::vector<std::shared_ptr<ServedConnection>> live;
    for (const auto& [key, weak] : connections_) {
      if (auto connection = weak.lock()) live.push_back(std::move(connection));
    }
    return live;
  }

  HttpServerOptions options_;
  HttpHandler handler_;
  HttpErrorHandler on_error_;
  asio::ip::tcp::acceptor acceptor_;
  asio::ip::tcp::endpoint endpoint_;
  std::shared_ptr<CancellableTask> accepting_;
  std::mutex mutex_;
  std::unordered_map<const ServedConnection*, std::weak_ptr<ServedConnection>> connections_;
  AsyncEvent all_closed_;
};

std::string_view IncomingRequest::header(std::string_view name) const { return find_header(headers, name); }

HttpServer::HttpServer(const asio::any_io_executor& executor, const HttpServerOptions& options, HttpHandler handler,
                       HttpErrorHandler on_error)
    : listener_(std::make_shared<Listener>(executor, options, std::move(handler), std::move(on_error))) {}

std::uint16_t HttpServer::port() const { return listener_->endpoint().port(); }

std::string HttpServer::url() const {
  Url url;
  url.host = listener_->endpoint().address().to_string();
  url.port = port();
  return "http://" + url.authority();
}

asio::awaitable<void> HttpServer::run() const { return Listener::run(listener_); }

void HttpServer::stop() const { listener_->stop(); }

}  // namespace libagent
