#include "net/client/pool.hpp"

#include <boost/asio/execution_context.hpp>

#include <algorithm>
#include <unordered_map>

namespace libagent::detail {
namespace {

std::atomic<std::size_t> process_idle_count = 0;

class PoolService final : public asio::execution_context::service, public IdleConnectionOwner {
 public:
  using key_type = PoolService;  // NOLINT(readability-identifier-naming): Asio's name
  explicit PoolService(asio::execution_context& context) : service(context) {}

  /// Sets `has_swept` on the first call, and then at most once a second.
  std::shared_ptr<Pool> get_pool(const HttpRoute& route, bool& has_swept) {
    const auto now = get_current_time();
    const std::scoped_lock lock(mutex_);
    has_swept = now >= next_sweep_;
    if (has_swept) sweep(now);
    Entry& entry = pools_[route.pool_key];
    if (!entry.pool) entry.pool = std::make_shared<Pool>(route.tls);
    entry.last_use = now;
    return entry.pool;
  }

  bool close_idle_connection() override {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(pools_, [](const auto& named) { return named.second.pool->close_idle_connection(); });
  }

 private:
  struct Entry {
    std::shared_ptr<Pool> pool;
    Clock::time_point last_use;
  };

  void shutdown() override { pools_.clear(); }

  void sweep(Clock::time_point now) {
    constexpr auto session_lifetime = std::chrono::minutes(10);
    next_sweep_ = now + std::chrono::seconds(1);
    std::erase_if(pools_, [&](const auto& named) {
      const Entry& entry = named.second;
      return entry.pool->expire(now) && entry.pool.use_count() == 1 && now - entry.last_use > session_lifetime;
    });
  }

  std::mutex mutex_;
  std::unordered_map<std::string, Entry> pools_;
  Clock::time_point next_sweep_;
};

// Lets other threads evict a context's idle connections until the context begins to be destroyed.
class EvictionService final : public asio::execution_context::service {
 public:
  using key_type = EvictionService;  // NOLINT(readability-identifier-naming): Asio's name
  explicit EvictionService(asio::execution_context& context)
      : service(context), pools_(asio::use_service<PoolService>(context)) {}

  static void enable_eviction(const asio::any_io_executor& executor) {
    // Services shut down newest first, and this one must precede those that a socket needs.
    const asio::ip::tcp::socket socket(executor);
    auto& self = asio::use_service<EvictionService>(asio::query(executor, asio::execution::context));
    if (!self.is_registered_.exchange(true)) register_idle_connection_owner(self.pools_);
  }

 private:
  void shutdown() override { unregister_idle_connection_owner(pools_); }

  PoolService& pools_;
  std::atomic<bool> is_registered_ = false;
};

}  // namespace

std::shared_ptr<Pool> Pool::get_instance(const asio::any_io_executor& executor, const HttpRoute& route) {
  bool has_swept = false;
  auto pool =
      asio::use_service<PoolService>(asio::query(executor, asio::execution::context)).get_pool(route, has_swept);
  if (has_swept) {
    EvictionService::enable_eviction(executor);
    restore_descriptor_reserve();  // The host may have opened descriptors or lowered its limit.
  }
  return pool;
}

std::unique_ptr<Connection> Pool::take_idle(bool can_resend) {
  return has_descriptor_waiters() ? nullptr : take_live_connection(can_resend);
}

std::unique_ptr<Connection> Pool::take_live_connection(bool can_resend) {
  for (;;) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) return nullptr;
    Idle latest = std::move(idle_.back());
    idle_.pop_back();
    lock.unlock();
    if (latest.connection->has_outlived_certificate()) continue;
    const auto now = get_current_time();
    const bool skip_probe = can_resend && now < latest.fresh_until && !latest.connection->may_have_more();
    if (now < latest.expiry && (skip_probe || latest.connection->is_reusable())) return std::move(latest.connection);
  }
}

void Pool::put_idle(std::unique_ptr<Connection> connection, const HttpOptions& options, Duration server_timeout) {
  // A request must arrive before the server's timeout, so it must leave earlier.
  const Duration margin = std::min<Duration>(server_timeout / 2, std::chrono::seconds(1));
  const Duration keep_alive =
      server_timeout == Duration::max() ? options.keep_alive : std::min(options.keep_alive, server_timeout - margin);
  connection->mark_reused();
  std::unique_lock lock(mutex_);
  const bool exceeds_process_limit = ++process_idle_count > get_max_idle_descriptors();
  idle_.push_back({std::move(connection),
                   deadline_after(keep_alive),
                   deadline_after(Duration(100)),
                   {&process_idle_count, Decrement()}});
  if (idle_.size() > options.max_idle_connections) idle_.pop_front();
  lock.unlock();
  if (exceeds_process_limit) evict_idle_connection();
  notify_connection_idle();
}

bool Pool::close_idle_connection() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return extension_ && extension_->close_idle_connection();
  idle_.pop_front();
  return true;
}

bool Pool::expire(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  while (!idle_.empty() && idle_.front().expiry <= now) idle_.pop_front();
  return (!extension_ || extension_->expire(now)) && idle_.empty();
}

}  // namespace libagent::detail
