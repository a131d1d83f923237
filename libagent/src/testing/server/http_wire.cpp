#include "testing/server/http_wire.hpp"

#include <boost/beast/core/string.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include <array>
#include <charconv>

namespace libagent::testing {

namespace beast = boost::beast;

std::optional<std::string_view> find_header(const HeaderList& headers, std::string_view name) {
  for (const auto& [key, value] : headers) {
    if (beast::iequals(key, name)) return value;
  }
  return std::nullopt;
}

struct RequestReader::Parser {
  Parser() {
    http.header_limit(64U << 10U);
    http.body_limit(std::uint64_t{64} << 20U);
  }

  ParsedRequest release() {
    auto& message = http.get();
    ParsedRequest parsed;
    parsed.keep_alive = message.keep_alive();
    parsed.request.method = message.method_string();
    parsed.request.target = message.target();
    parsed.request.body = std::move(message.body());
    for (const auto& field : message) parsed.request.headers.emplace_back(field.name_string(), field.value());
    return parsed;
  }

  beast::http::request_parser<beast::http::string_body> http;
};

RequestReader::RequestReader() : parser_(std::make_unique<Parser>()) {}
RequestReader::~RequestReader() = default;

void RequestReader::feed(std::string_view bytes) {
  if (parser_) unread_ += bytes;
}

std::optional<ParsedRequest> RequestReader::next() {
  while (parser_ && !unread_.empty()) {
    beast::error_code error;
    unread_.erase(0, parser_->http.put(boost::asio::buffer(unread_), error));
    if (error == beast::http::error::need_more) break;
    if (error) {
      parser_.reset();
      return ParsedRequest{.refusal = error == beast::http::error::body_limit ? 413 : 400};
    }
    if (parser_->http.is_done()) return std::exchange(parser_, std::make_unique<Parser>())->release();
  }
  return std::nullopt;
}

ReplyWriter::ReplyWriter(const ServerReply& reply, std::string_view method) : reply_(&reply) {
  const bool has_body = method != "HEAD" && reply.status != 204 && reply.status != 304;
  chunked_ = !reply.raw && has_body && !find_header(reply.headers, "Content-Length");
  if ((reply.raw || has_body) && !reply.body.empty()) rounds_left_ = reply.repeat;
}

std::string ReplyWriter::head() const {
  if (reply_->raw) return {};
  std::string head = "HTTP/1.1 " + std::to_string(reply_->status) + " ";
  head += beast::http::obsolete_reason(beast::http::int_to_status(static_cast<unsigned>(reply_->status)));
  head += "\r\n";
  for (const auto& [name, value] : reply_->headers) head.append(name).append(": ").append(value).append("\r\n");
  if (chunked_ && !find_header(reply_->headers, "Transfer-Encoding")) head += "Transfer-Encoding: chunked\r\n";
  return head.append("\r\n").append(trailer());
}

std::string_view ReplyWriter::take_piece() {
  const std::string_view body = reply_->body;
  const auto piece = body.substr(offset_, reply_->piece_size == 0 ? body.size() : reply_->piece_size);
  offset_ = (offset_ + piece.size()) % body.size();
  if (offset_ == 0) --rounds_left_;
  return piece;
}

std::size_t ReplyWriter::next_piece(std::string& wire) {
  const std::string_view piece = take_piece();
  if (chunked_) {
    std::array<char, 2 * sizeof(std::size_t)> digits{};
    wire.assign(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), piece.size(), 16).ptr);
    wire.append("\r\n").append(piece).append("\r\n").append(trailer());
  } else {
    wire = piece;
  }
  return piece.size();
}

bool ReplyWriter::announces_close() const {
  return !reply_->raw && beast::iequals(find_header(reply_->headers, "Connection").value_or(""), "close");
}

std::string_view ReplyWriter::trailer() const {
  const bool ends = reply_->ending == Ending::clean || reply_->ending == Ending::close;
  return chunked_ && ends && !has_piece() ? "0\r\n\r\n" : "";
}

}  // namespace libagent::testing
