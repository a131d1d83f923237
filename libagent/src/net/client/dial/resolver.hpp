#pragma once

#include <libagent/core/async.hpp>
#include <libagent/net/url.hpp>

#include <boost/asio/ip/tcp.hpp>

#include <memory>
#include <mutex>
#include <vector>

namespace libagent::detail {

/// The addresses of one host, looked up once for all concurrent callers, and then cached. Safe on any thread.
class CachedResolver {
 public:
  using Endpoints = std::vector<boost::asio::ip::tcp::endpoint>;

  /// Returns the addresses in the order in which to try them, or none if the lookup lacked a descriptor. A lookup has a
  /// detached thread of its own, so it delays no other host and a cancelled caller abandons it.
  boost::asio::awaitable<Endpoints> resolve(const Url& url);
  /// Puts `endpoint` first from now on.
  void record_success(const boost::asio::ip::tcp::endpoint& endpoint);
  /// Puts `endpoint`, which accepted TCP and then failed, last from now on.
  void record_failure(const boost::asio::ip::tcp::endpoint& endpoint);
  void clear_cache();

 private:
  struct Lookup;

  std::shared_ptr<Lookup> get_or_start_lookup(const std::string& host, std::uint16_t port);
  Endpoints order_endpoints(Endpoints endpoints);

  std::mutex mutex_;
  std::shared_ptr<Lookup> lookup_;
  boost::asio::ip::tcp::endpoint preferred_;
  Endpoints failed_;  // The most recent failure is last.
};

}  // namespace libagent::detail
