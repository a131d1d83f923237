#pragma once

#include "net/client/pool.hpp"

namespace libagent::detail {

struct DialResult {
  std::unique_ptr<Connection> connection;  ///< Null if the process ran out of descriptors in spite of the permit.
  boost::asio::ip::tcp::endpoint endpoint;
};

/// Connects to the first of the host's addresses that answers, by Happy Eyeballs (RFC 8305). Call it on a strand.
/// Cancellable. Throws `Error` with `connection`.
boost::asio::awaitable<DialResult> dial(const Url& url, Pool& pool, DescriptorPermit permit);

}  // namespace libagent::detail
