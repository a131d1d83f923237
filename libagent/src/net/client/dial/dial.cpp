#include "net/client/dial/dial.hpp"

#include "support/async/async_event.hpp"
#include "support/async/strand.hpp"

#include <libagent/core/error.hpp>

#include <boost/asio/bind_executor.hpp>

#include <fcntl.h>
#include <list>

namespace libagent::detail {

using asio::ip::tcp;

namespace {

constexpr Duration connection_attempt_delay{250};  // RFC 8305, section 5.

// Concurrent attempts to connect, of which the first to succeed wins. Use it only on its strand.
class ConnectRace : public std::enable_shared_from_this<ConnectRace> {
 public:
  ConnectRace(asio::any_io_executor strand, DescriptorPermit permit)
      : strand_(std::move(strand)), spare_permit_(std::move(permit)) {}

  /// Returns false if no descriptor is available for another attempt.
  bool try_start_attempt(const tcp::endpoint& endpoint, const PermitCount& pool_count) {
    if (!spare_permit_) spare_permit_ = DescriptorPermit::try_acquire(pool_count, true);
    if (!spare_permit_) return false;
    tcp::socket socket(get_io_executor(strand_));
    if (socket.open(endpoint.protocol(), error); error) {
      attempt_ended.notify();
      return !is_out_of_descriptors();
    }
    fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);  // The host's children must not inherit it.
    spare_permit_.mark_opened();
    const auto attempt = attempts_.insert(attempts_.end(), {std::move(spare_permit_), std::move(socket), endpoint});
    auto on_connect = [weak = weak_from_this(), attempt](boost::system::error_code connect_error) {
      if (const auto self = weak.lock()) self->finish_attempt(attempt, connect_error);
    };
    attempt->socket.async_connect(endpoint, asio::bind_executor(strand_, std::move(on_connect)));
    return true;
  }

  bool has_pending_attempts() const { return !attempts_.empty(); }

  AsyncEvent attempt_ended;
  DialResult winner;
  boost::system::error_code error;

 private:
  struct Attempt {
    DescriptorPermit permit;
    tcp::socket socket;
    tcp::endpoint endpoint;
  };

  bool is_out_of_descriptors() const {
    return error == asio::error::no_descriptors || error == boost::system::errc::too_many_files_open_in_system;
  }

  void finish_attempt(std::list<Attempt>::iterator attempt, boost::system::error_code connect_error) {
    if (connect_error) {
      error = connect_error;
    } else if (!winner.connection) {
      winner.connection = std::make_unique<Connection>(std::move(attempt->socket), std::move(attempt->permit));
      winner.endpoint = attempt->endpoint;
    }
    // The next attempt inherits the permit, so that a waiter cannot take it in between.
    if (attempt->permit) spare_permit_ = std::move(attempt->permit);
    attempts_.erase(attempt);
    attempt_ended.notify();
  }

  asio::any_io_executor strand_;
  DescriptorPermit spare_permit_;
  std::list<Attempt> attempts_;
};

}  // namespace

asio::awaitable<DialResult> dial(const Url& url, Pool& pool, DescriptorPermit permit) {
  const auto strand = co_await asio::this_coro::executor;
  const auto endpoints = co_await pool.resolver.resolve(url);
  if (endpoints.empty()) co_return DialResult();
  const auto race = std::make_shared<ConnectRace>(strand, std::move(permit));
  for (auto next = endpoints.begin(); !race->winner.connection;) {
    if (next != endpoints.end()) {
      if (race->try_start_attempt(*next, pool.permit_count)) {
        ++next;
      } else if (!race->has_pending_attempts()) {
        co_return DialResult();
      } else {
        race->attempt_ended.clear();
      }
    } else if (!race->has_pending_attempts()) {
      pool.resolver.clear_cache();
      throw Error(ErrorCode::connection, "cannot connect to " + url.authority() + ": " + race->error.message(),
                  {.retryable = true});
    }
    const Duration delay = next != endpoints.end() ? connection_attempt_delay : Duration::max();
    co_await race->attempt_ended.wait(deadline_after(delay));
  }
  co_return std::move(race->winner);
}

}  // namespace libagent::detail
