#include "net/client/connect.hpp"

#include "net/client/dial/dial.hpp"
#include "net/client/dial/tunnel.hpp"
#include "support/async/cancellable_task.hpp"

namespace libagent::detail {
namespace {

constexpr Duration descriptor_retry_delay{50};

asio::awaitable<void> establish_connection(const HttpRoute& route, Pool& pool, bool offers_http2,
                                           DescriptorPermit permit, DialResult& result) {
  result = co_await dial(route.get_first_hop(), pool, std::move(permit));
  if (!result.connection || !route.tls) co_return;
  if (route.proxy) co_await open_tunnel(*result.connection, route);
  TlsHandle tls = route.tls->make_client(strip_trailing_dot(route.server.host), offers_http2);
  if (route.client_certificate) route.client_certificate->apply_to(tls.get());
  pool.sessions.attach(tls.get());
  co_await result.connection->start_tls(std::move(tls), route.server.authority());
}

// Returns null if the process ran out of descriptors.
asio::awaitable<std::unique_ptr<Connection>> connect_within_timeout(const HttpRoute& route, Pool& pool,
                                                                    bool offers_http2, DescriptorPermit permit) {
  const Duration timeout = route.options.timeouts.connect;
  DialResult result;
  try {
    auto work = establish_connection(route, pool, offers_http2, std::move(permit), result);
    const bool is_in_time = co_await run_with_deadline(deadline_after(timeout), std::move(work));
    if (!is_in_time) {
      // With a silent server, the queued requests would otherwise each wait for a connect timeout in sequence.
      pool.connecting.admit_all();
      throw make_timeout_error(route, "connect", timeout, false);
    }
  } catch (const Error&) {
    if (result.connection) pool.resolver.record_failure(result.endpoint);
    throw;
  }
  if (result.connection) pool.resolver.record_success(result.endpoint);
  co_return std::move(result.connection);
}

}  // namespace

asio::awaitable<std::unique_ptr<Connection>> open_connection(const HttpRoute& route, Pool& pool,
                                                             ConnectOptions options) {
  const auto connect_permit = co_await pool.connecting.acquire();
  std::unique_ptr<Connection> connection;
  const std::function<bool()> try_reuse = [&] {
    if (options.may_reuse) connection = pool.take_idle_for_waiter();
    return connection != nullptr;
  };
  for (;;) {
    if (options.observer != nullptr) options.observer->on_descriptor_requested();
    DescriptorPermit permit = co_await DescriptorPermit::acquire(pool.permit_count, try_reuse);
    if (permit) {
      if (options.observer != nullptr) options.observer->on_descriptor_acquired();
      auto connecting = connect_within_timeout(route, pool, options.offers_http2, std::move(permit));
      connection = co_await std::move(connecting);
    }
    if (connection) co_return connection;
    co_await sleep_for(descriptor_retry_delay);
  }
}

Error make_timeout_error(const HttpRoute& route, std::string_view timeout_name, Duration timeout, bool has_request) {
  std::string message = route.server.authority() + " missed the " + std::string(timeout_name) + " deadline of " +
                        std::to_string(timeout.count()) + " ms";
  if (has_request) message += " after the request was sent";
  if (!has_request && timeout_name == "total")
    message += " before the request was sent; if no file descriptor was free, raise `ulimit -n`";
  return {ErrorCode::timeout, message, {.retryable = true}};
}

}  // namespace libagent::detail
