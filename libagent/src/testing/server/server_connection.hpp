#pragma once

#include "testing/server/server_state.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>

namespace libagent::testing {

/// Starts answering requests on `socket`, whose executor must have a single thread. `tls` is null for plain HTTP.
/// `tls` and `state` must outlive the socket's execution context.
void serve_connection(boost::asio::ip::tcp::socket socket, boost::asio::ssl::context* tls, ServerState& state);

}  // namespace libagent::testing
