#include "cli/line_input.hpp"

#include <libagent/core/error.hpp>

#include <array>
#include <poll.h>
#include <unistd.h>

namespace libagent::cli {

// Asio would make the descriptor non-blocking, and a terminal shares that with standard output and with the shell.
bool LineInput::read_some() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  if (poll(&input, 1, 0) <= 0) return false;
  std::array<char, 65536> piece{};
  const ssize_t size = read(STDIN_FILENO, piece.data(), piece.size());
  if (size > 0) unread_.append(piece.data(), static_cast<std::size_t>(size));
  ended_ = size == 0 || (size < 0 && errno != EINTR);
  return true;
}

boost::asio::awaitable<std::optional<std::string>> LineInput::next(const bool& interrupted) {
  constexpr std::size_t max_line_bytes = std::size_t{16} << 20;
  while (!interrupted && !ended_ && unread_.find('\n') == std::string::npos) {
    if (unread_.size() > max_line_bytes) throw Error(ErrorCode::limit_exceeded, "a line is longer than 16 MiB");
    if (!read_some()) co_await sleep_for(Duration(20));
  }
  if (interrupted || unread_.empty()) co_return std::nullopt;
  std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  co_return line;
}

}  // namespace libagent::cli
