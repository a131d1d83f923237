#pragma once

#include <libagent/net/http_server.hpp>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include <optional>

namespace libagent::detail {

/// Parses one request after another, without I/O.
class RequestReader {
 public:
  explicit RequestReader(const HttpServerOptions& limits) : limits_(limits) { restart(); }

  /// Uses the start of `bytes`, and returns how many.
  std::size_t feed(std::string_view bytes);
  bool done() const;
  /// The status to refuse the request with, or 0.
  int refusal() const { return refusal_; }
  /// The head has come, and the client awaits a 100 before it sends the body.
  bool expects_continue() const;

  // These three are for a request that is done. `take` starts the next.
  bool keep_alive() const;
  bool understands_chunks() const;
  IncomingRequest take();

 private:
  void restart();
  void keep_headers();

  const HttpServerOptions& limits_;
  std::optional<boost::beast::http::request_parser<boost::beast::http::string_body>> parser_;
  Headers headers_;
  int refusal_ = 0;
  bool has_invalid_host_count_ = false;
};

}  // namespace libagent::detail
