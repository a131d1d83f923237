#pragma once

#include <libagent/core/async.hpp>

#include <optional>
#include <string>

namespace libagent::cli {

/// Standard input, a line at a time, without holding the thread.
class LineInput {
 public:
  /// The next line without its end; nothing once the input has ended, or as soon as `interrupted` is true.
  boost::asio::awaitable<std::optional<std::string>> next(const bool& interrupted);

 private:
  /// False if nothing is there yet.
  bool read_some();

  std::string unread_;
  bool ended_ = false;
};

}  // namespace libagent::cli
