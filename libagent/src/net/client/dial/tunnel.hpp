#pragma once

#include "net/client/connection.hpp"
#include "net/client/route.hpp"

namespace libagent::detail {

/// Sends CONNECT to the route's proxy on `connection`. Throws `Error` with `connection` unless the proxy answers 2xx.
boost::asio::awaitable<void> open_tunnel(Connection& connection, const HttpRoute& route);

}  // namespace libagent::detail
