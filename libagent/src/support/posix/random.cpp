#include "support/posix/random.hpp"

#include <array>
#include <pthread.h>
#include <sys/random.h>
#include <system_error>

namespace libagent::detail {
namespace {

// One system call serves ten ids. 256 bytes is the maximum for `getentropy`.
thread_local std::array<std::uint64_t, 32> entropy_buffer;
thread_local std::size_t unused_word_count = 0;

}  // namespace

std::uint64_t get_random_uint64() {
  if (unused_word_count == 0) {
    // A child process has only the thread that forked, and must not reuse that thread's buffer.
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { unused_word_count = 0; });
    if (getentropy(entropy_buffer.data(), sizeof entropy_buffer) != 0) {
      throw std::system_error(errno, std::generic_category(), "getentropy");
    }
    unused_word_count = entropy_buffer.size();
  }
  return entropy_buffer[--unused_word_count];
}

double get_random_fraction() { return static_cast<double>(get_random_uint64() >> 11) * 0x1p-53; }

std::string make_random_id(std::string_view prefix) {
  constexpr std::string_view alphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  constexpr std::size_t character_count = 24;
  constexpr std::size_t characters_per_word = 8;
  std::string id(prefix.size() + character_count, '\0');
  prefix.copy(id.data(), prefix.size());
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < character_count; ++i, bits /= alphabet.size()) {
    if (i % characters_per_word == 0) bits = get_random_uint64();
    id[prefix.size() + i] = alphabet[bits % alphabet.size()];
  }
  return id;
}

}  // namespace libagent::detail
