#include "net/client/http2/stream.hpp"

namespace libagent::detail {
namespace {

constexpr std::size_t min_body_buffer_bytes = 512;
constexpr std::size_t max_cached_body_bytes = 512 << 10;

struct BodyBufferCache {
  std::vector<std::string> buffers;
  std::size_t total_bytes = 0;
};

thread_local BodyBufferCache body_buffer_cache;

}  // namespace

RequestBodyCursor::RequestBodyCursor(std::span<const std::string_view> buffers) : following_(buffers) {
  skip_empty_buffers();
}

void RequestBodyCursor::skip_empty_buffers() {
  for (; current_.empty() && !following_.empty(); following_ = following_.subspan(1)) current_ = following_.front();
}

std::size_t RequestBodyCursor::read_some(std::span<char> output) {
  std::size_t size = 0;
  while (size < output.size() && !is_at_end()) {
    const std::size_t copied = current_.copy(output.data() + size, output.size() - size);
    size += copied;
    current_.remove_prefix(copied);
    skip_empty_buffers();
  }
  return size;
}

void RequestBodyCursor::copy_remainder() {
  if (is_at_end()) return;
  auto remainder = std::make_unique<std::string>(current_);
  for (const std::string_view buffer : std::exchange(following_, {})) *remainder += buffer;
  remainder_ = std::move(remainder);
  current_ = *remainder_;
}

// Neither is inlined: a coroutine that moves to another thread could keep the first one's cache.
[[gnu::noinline]] void borrow_body_buffer(std::string& buffer) {
  BodyBufferCache& cache = body_buffer_cache;
  if (cache.buffers.empty()) return buffer.reserve(min_body_buffer_bytes);
  buffer = std::move(cache.buffers.back());
  cache.buffers.pop_back();
  cache.total_bytes -= buffer.capacity();
}

[[gnu::noinline]] void return_body_buffer(std::string& buffer) {
  BodyBufferCache& cache = body_buffer_cache;
  std::string returned = std::exchange(buffer, {});
  const std::size_t capacity = returned.capacity();
  if (capacity < min_body_buffer_bytes || cache.total_bytes + capacity > max_cached_body_bytes) return;
  returned.clear();
  cache.buffers.push_back(std::move(returned));
  cache.total_bytes += capacity;
}

}  // namespace libagent::detail
