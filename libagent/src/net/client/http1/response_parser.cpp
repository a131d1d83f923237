#include "net/client/http1/response_parser.hpp"

#include "net/client/transport.hpp"

#include <libagent/core/text.hpp>

#include <boost/beast/http/basic_parser.hpp>

#include <charconv>
#include <limits>

namespace libagent::detail {

namespace http = boost::beast::http;

namespace {

constexpr std::uint32_t no_keep_alive_timeout = std::numeric_limits<std::uint32_t>::max();

// From a list such as `timeout=5, max=100`.
std::uint32_t parse_keep_alive_seconds(std::string_view header) {
  constexpr std::string_view name = "timeout";
  const std::string text = lower_case(header);
  const std::size_t name_index = text.find(name);
  std::uint32_t seconds = no_keep_alive_timeout;
  if (name_index == std::string::npos) return seconds;
  const std::size_t value_index = std::min(text.find_first_not_of(" \t=\"", name_index + name.size()), text.size());
  std::from_chars(text.data() + value_index, text.data() + text.size(), seconds);
  return seconds;
}

}  // namespace

class ResponseParser::Beast final : public http::basic_parser<false> {
 public:
  Beast(ResponseSink& sink, bool head_only, std::uint32_t max_header_bytes) : sink_(sink) {
    header_limit(max_header_bytes);
    body_limit(std::numeric_limits<std::uint64_t>::max());  // The sink has the limits.
    skip(head_only);
    eager(true);
  }

  /// A reply such as 100 Continue, which the real one follows.
  bool is_interim() const { return status_ / 100 == 1; }
  std::uint32_t get_keep_alive_seconds() const { return keep_alive_seconds_; }

 private:
  using Code = boost::system::error_code;
  using View = boost::beast::string_view;

  void on_response_impl(int status, View /*reason*/, int /*version*/, Code& /*error*/) override { status_ = status; }

  void on_field_impl(http::field field, View name, View value, Code& /*error*/) override {
    if (is_header_done()) return;
    if (field == http::field::keep_alive) keep_alive_seconds_ = parse_keep_alive_seconds(value);
    if (headers_.empty()) headers_.reserve(8);
    headers_.emplace_back(lower_case(name), std::string(value));
  }

  void on_header_impl(Code& /*error*/) override {
    if (!is_interim()) sink_.on_head({status_, std::move(headers_)});
  }

  std::size_t on_body_impl(View body, Code& /*error*/) override {
    sink_.on_body(body);
    return body.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*remaining*/, View body, Code& error) override {
    return on_body_impl(body, error);
  }

  void on_request_impl(http::verb /*verb*/, View /*method*/, View /*target*/, int /*version*/,
                       Code& /*error*/) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, Code& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, View /*extensions*/, Code& /*error*/) override {}
  void on_finish_impl(Code& /*error*/) override {}
#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(http::field /*known*/, View /*name*/, View /*value*/, Code& /*error*/) override {}
#endif

  ResponseSink& sink_;
  int status_ = 0;
  std::uint32_t keep_alive_seconds_ = no_keep_alive_timeout;
  Headers headers_;
};

ResponseParser::ResponseParser(ResponseSink& sink, bool head_only, std::uint32_t max_header_bytes)
    : sink_(sink),
      head_only_(head_only),
      max_header_bytes_(max_header_bytes),
      beast_(std::make_unique<Beast>(sink, head_only, max_header_bytes)) {}

ResponseParser::~ResponseParser() = default;

void ResponseParser::feed(std::string_view bytes) {
  started_ = true;
  const bool continues = !unparsed_.empty();
  if (continues) bytes = unparsed_.append(bytes);
  while (!bytes.empty() && !beast_->is_done()) {
    boost::system::error_code error;
    bytes.remove_prefix(beast_->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error));
    if (error == http::error::need_more) break;
    if (error == http::error::header_limit) throw make_header_limit_error(max_header_bytes_);
    if (error) throw make_invalid_reply_error(error.message());
    if (beast_->is_done() && beast_->is_interim())
      beast_ = std::make_unique<Beast>(sink_, head_only_, max_header_bytes_);
  }
  // What is left unparsed is a part of the head, of a chunk's size line or of the trailers.
  if (bytes.size() > max_header_bytes_ && !beast_->is_done()) throw make_header_limit_error(max_header_bytes_);
  // A new string, so that the capacity of a full read is released.
  if (continues || !bytes.empty()) std::string(bytes).swap(unparsed_);
}

void ResponseParser::feed_end() {
  boost::system::error_code incomplete;
  if (beast_->is_header_done() && !beast_->is_done() && beast_->need_eof()) beast_->put_eof(incomplete);
}

bool ResponseParser::is_done() const { return beast_->is_done(); }

Duration ResponseParser::get_keep_alive_timeout() const {
  const std::uint32_t seconds = beast_->get_keep_alive_seconds();
  return seconds == no_keep_alive_timeout ? Duration::max() : std::chrono::seconds(seconds);
}

bool ResponseParser::is_reusable() const { return is_done() && beast_->keep_alive() && unparsed_.empty(); }

}  // namespace libagent::detail
