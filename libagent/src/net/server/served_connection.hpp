#pragma once

#include "net/server/client_socket.hpp"
#include "net/server/request_reader.hpp"
#include "support/async/cancellable_task.hpp"

namespace libagent::detail {

/// The requests of one client, one after another. The options and the handlers outlive it.
class ServedConnection final : public Responder, public std::enable_shared_from_this<ServedConnection> {
 public:
  ServedConnection(boost::asio::ip::tcp::socket socket, const HttpServerOptions& options, const HttpHandler& handler,
                   const HttpErrorHandler& on_error);
  virtual ~ServedConnection() = default;

  /// `ended` is called on the connection's strand. With `refuse`, the client only gets a 503.
  void begin(bool refuse, std::function<void()> ended);
  /// From any thread.
  void stop();

  void send(int status, const Headers& headers, std::string_view body) override;
  void start(int status, const Headers& headers) override;
  bool started() const override { return phase_ == Phase::streaming || phase_ == Phase::answered; }
  boost::asio::awaitable<void> write(std::string bytes) override;
  void queue(std::string_view bytes) override;
  bool congested() const override;
  void outlive_client(Duration time) override { grace_ = time; }

 private:
  enum class Phase { reading, handling, streaming, answered };

  boost::asio::awaitable<void> serve(bool refuse);
  /// False if there is no request to handle.
  boost::asio::awaitable<bool> read_request();
  boost::asio::awaitable<void> handle();
  boost::asio::awaitable<void> lingering_close();
  std::string head(int status, const Headers& headers) const;
  void report_exception(const IncomingRequest& request) const;
  void end_within(Duration time);
  void set_timeout(Duration time);

  const HttpServerOptions& options_;
  const HttpHandler& handler_;
  const HttpErrorHandler& on_error_;
  boost::asio::any_io_executor strand_;
  std::shared_ptr<CancellableTask> task_;
  std::shared_ptr<ClientSocket> socket_;
  RequestReader reader_;
  Phase phase_ = Phase::reading;
  Duration grace_{};
  Clock::time_point hard_deadline_ = Clock::time_point::max();
  bool keep_alive_ = false;
  bool chunked_ = false;
  bool head_only_ = false;
};

}  // namespace libagent::detail
