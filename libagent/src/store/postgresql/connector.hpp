#pragma once

#include "store/postgresql/connection.hpp"

#include <libagent/store/postgresql.hpp>

#include <atomic>
#include <mutex>

namespace libagent::postgresql {

/// Opens connections, trying each address of each host in turn. Safe on any thread.
class Connector {
 public:
  /// Throws `Error` with `invalid_config` for a malformed URL.
  Connector(const std::string& url, const PostgresqlStoreOptions& options);

  /// Returns a connection whose session has started. Throws `Failure`.
  boost::asio::awaitable<std::unique_ptr<Connection>> open_connection(Duration response_timeout);
  /// Whether any server has ever accepted a connection.
  bool has_connected() const { return has_connected_; }
  std::string redact_passwords(std::string text) const { return address_->redact_passwords(std::move(text)); }

 private:
  struct Attempt;

  boost::asio::awaitable<void> load_settings(Attempt& attempt);
  boost::asio::awaitable<void> try_host(Attempt& attempt, const Parameters& host);
  boost::asio::awaitable<void> try_endpoint(Attempt& attempt, const Parameters& endpoint);
  boost::asio::awaitable<void> connect_endpoint(Attempt& attempt, const Parameters& endpoint);
  void move_to_front(std::vector<Parameters>& candidates, const Parameters& preferred);

  std::shared_ptr<const Address> address_;
  std::shared_ptr<const std::function<Secret()>> get_password_;
  Duration connect_timeout_;
  // Each has permits of its own, which neither slow tools nor the other's work can take.
  BlockingExecutor step_executor_;
  BlockingExecutor lookup_executor_;
  std::atomic<bool> has_connected_ = false;
  std::mutex mutex_;
  Parameters last_good_host_;
  Parameters last_good_endpoint_;
};

}  // namespace libagent::postgresql
