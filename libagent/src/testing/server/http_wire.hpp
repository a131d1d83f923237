#pragma once

#include <libagent/testing/scripted_server.hpp>

#include <optional>

namespace libagent::testing {

/// The value of the first header of that name, in any case.
std::optional<std::string_view> find_header(const HeaderList& headers, std::string_view name);

struct ParsedRequest {
  ReceivedRequest request{};
  bool keep_alive = false;
  int refusal = 0;  ///< The status for a request that could not be read.
};

/// Turns a connection's bytes into requests. After a refusal it ignores the rest.
class RequestReader {
 public:
  RequestReader();
  RequestReader(const RequestReader&) = delete;
  RequestReader& operator=(const RequestReader&) = delete;
  ~RequestReader();

  void feed(std::string_view bytes);
  std::optional<ParsedRequest> next();

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
  std::string unread_;
};

/// Turns a reply, which must outlive it, into the bytes of each write.
class ReplyWriter {
 public:
  ReplyWriter(const ServerReply& reply, std::string_view method);

  /// Empty for a raw reply. It is the whole message when no piece follows.
  std::string head() const;
  bool has_piece() const { return rounds_left_ > 0; }
  /// The next piece of the body, without framing.
  std::string_view take_piece();
  /// Puts the next piece, framed, in `wire` and returns how many bytes of the body that holds.
  std::size_t next_piece(std::string& wire);
  bool announces_close() const;

 private:
  std::string_view trailer() const;

  const ServerReply* reply_;
  bool chunked_ = false;
  std::size_t rounds_left_ = 0;
  std::size_t offset_ = 0;
};

}  // namespace libagent::testing
