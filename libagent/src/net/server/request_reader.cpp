#include "net/server/request_reader.hpp"

#include <libagent/core/text.hpp>

#include <utility>

namespace libagent::detail {

namespace http = boost::beast::http;

void RequestReader::restart() {
  auto& parser = parser_.emplace();
  parser.header_limit(limits_.max_header_bytes);
  parser.body_limit(limits_.max_body_bytes);
}

std::size_t RequestReader::feed(std::string_view bytes) {
  std::size_t used = 0;
  boost::system::error_code error;
  while (used < bytes.size() && !done() && !error) {
    const bool in_head = !parser_->is_header_done();
    used += parser_->put(boost::asio::buffer(bytes.substr(used)), error);
    if (in_head && parser_->is_header_done()) keep_headers();
  }
  // Beast 1.81 counts only the part of the head that it has not yet consumed, and never bounds a chunk's head.
  const bool endless = error == http::error::need_more && bytes.size() - used > limits_.max_header_bytes;
  if (error == http::error::header_limit || endless) {
    refusal_ = 431;
  } else if (error == http::error::body_limit) {
    refusal_ = 413;
  } else if ((error && error != http::error::need_more) || has_invalid_host_count_) {
    refusal_ = 400;
  } else if (done() && !parser_->chunked() && parser_->get().count(http::field::transfer_encoding) > 0) {
    refusal_ = 501;  // Its body would otherwise be read as the next request.
  }
  return used;
}

// At once, since Beast adds a chunked body's trailers to the same fields, and a proxy may have vouched for only the
// head.
void RequestReader::keep_headers() {
  const auto& message = parser_->get();
  headers_.reserve(static_cast<std::size_t>(std::distance(message.begin(), message.end())));
  for (const auto& field : message) headers_.emplace_back(lower_case(field.name_string()), field.value());
  // RFC 9112, section 3.2.
  const std::size_t host_count = message.count(http::field::host);
  has_invalid_host_count_ = host_count > 1 || (host_count == 0 && message.version() >= 11);
}

bool RequestReader::done() const { return parser_->is_done(); }

bool RequestReader::expects_continue() const {
  return parser_->is_header_done() && boost::beast::iequals(parser_->get()[http::field::expect], "100-continue");
}

bool RequestReader::keep_alive() const { return understands_chunks() && parser_->keep_alive(); }

bool RequestReader::understands_chunks() const { return parser_->get().version() >= 11; }

IncomingRequest RequestReader::take() {
  auto& message = parser_->get();
  IncomingRequest request{.method = std::string(message.method_string()),
                          .target = std::string(message.target()),
                          .headers = std::exchange(headers_, {}),
                          .body = std::move(message.body())};
  restart();
  return request;
}

}  // namespace libagent::detail
