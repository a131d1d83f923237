#include "net/client/descriptors/free_descriptors.hpp"

#include "support/posix/descriptor.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <limits>
#include <poll.h>
#include <span>
#include <sys/resource.h>
#include <sys/socket.h>

namespace libagent::detail {
namespace {

constexpr std::size_t max_poll_entries = 512;

// `poll` reports POLLNVAL for a number that is not open, and has no effect on one that is.
std::size_t count_free_descriptors(std::size_t first, std::size_t count) {
  std::array<pollfd, max_poll_entries> storage;  // NOLINT(*-member-init): filled below
  const auto entries = std::span(storage).first(count);
  for (pollfd& entry : entries) entry = {.fd = static_cast<int>(first++), .events = 0, .revents = 0};
  while (::poll(entries.data(), entries.size(), 0) < 0 && errno == EINTR) {
  }
  return static_cast<std::size_t>(
      std::ranges::count_if(entries, [](const pollfd& entry) { return (entry.revents & POLLNVAL) != 0; }));
}

// POSIX gives a new descriptor the lowest free number.
std::size_t find_lowest_free_descriptor(std::size_t limit) {
  const Descriptor probe(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (probe.get() >= 0) return static_cast<std::size_t>(probe.get());
  return errno == EMFILE || errno == ENFILE ? limit : 0;
}

}  // namespace

std::size_t get_descriptor_limit() {
  constexpr rlim_t max_limit = std::numeric_limits<int>::max();
  rlimit limit{};
  return ::getrlimit(RLIMIT_NOFILE, &limit) == 0 ? std::min(limit.rlim_cur, max_limit) : max_limit;
}

bool has_free_descriptors(std::size_t count, std::size_t limit) {
  std::size_t end = limit - std::min({count, limit, max_poll_entries});
  std::size_t free_count = count_free_descriptors(end, limit - end);
  if (free_count >= count) return true;
  for (const std::size_t lowest = find_lowest_free_descriptor(limit); end > lowest && free_count < count;) {
    const std::size_t batch_size = std::min(end - lowest, max_poll_entries);
    end -= batch_size;
    free_count += count_free_descriptors(end, batch_size);
  }
  return free_count >= count;
}

}  // namespace libagent::detail
