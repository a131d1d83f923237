#include "net/client/http2/stream_pool.hpp"

#include "net/client/connect.hpp"
#include "net/client/transport.hpp"
#include "support/async/async_event.hpp"
#include "support/async/cancellable_task.hpp"

#include <algorithm>

namespace libagent::detail {
namespace {

constexpr Duration http2_offer_interval = std::chrono::minutes(5);

}  // namespace

// If a request leaves while it is connecting, the destructor passes that duty to the next.
class StreamPool::Waiter final : public DescriptorWaitObserver {
 public:
  enum class State : std::uint8_t { queued, connecting, awaiting_descriptor, finished };

  Waiter(StreamPool& pool, Slot& slot) : slot(slot), pool_(pool) {
    const std::scoped_lock lock(pool_.mutex_);
    position_ = pool_.waiters_.insert(pool_.waiters_.end(), this);
    pool_.serve_waiters();
  }
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;

  ~Waiter() {
    const std::scoped_lock lock(pool_.mutex_);
    const bool was_connecting = is_connecting(state_);
    set_state(State::finished);
    if (was_connecting) pool_.serve_waiters();
  }

  State get_state() const {
    const std::scoped_lock lock(pool_.mutex_);
    return state_;
  }

  /// Needs the pool's mutex.
  void set_state(State state) {
    if (state_ == State::queued) {
      pool_.waiters_.erase(position_);
      event.notify();
    }
    std::list<Waiter*>& descriptor_waiters = pool_.descriptor_waiters_;
    if (state_ == State::awaiting_descriptor) descriptor_waiters.erase(position_);
    if (state == State::awaiting_descriptor) position_ = descriptor_waiters.insert(descriptor_waiters.end(), this);
    if (is_connecting(state_)) --pool_.connecting_count_;
    if (is_connecting(state)) ++pool_.connecting_count_;
    state_ = state;
  }

  void on_descriptor_requested() override { advance_connect_state(State::awaiting_descriptor); }
  void on_descriptor_acquired() override { advance_connect_state(State::connecting); }

  Slot& slot;
  AsyncEvent event;
  std::unique_ptr<Error> error;
  std::unique_ptr<Connection> http1_connection;
  std::shared_ptr<CancellableTask> connect_task;

 private:
  static bool is_connecting(State state) { return state == State::connecting || state == State::awaiting_descriptor; }

  // Throws if the request has been given a slot, since the cancellation of `connect_task` arrives asynchronously.
  void advance_connect_state(State state) {
    const std::scoped_lock lock(pool_.mutex_);
    if (state_ != State::finished) set_state(state);
    if (state_ == State::awaiting_descriptor) pool_.serve_waiters();
    if (state_ == State::finished) throw_cancelled();
  }

  StreamPool& pool_;
  std::list<Waiter*>::iterator position_;
  State state_ = State::queued;
};

StreamPool::Slot StreamPool::try_reserve_slot() {
  const std::scoped_lock lock(mutex_);
  return waiters_.empty() ? reserve_free_slot() : nullptr;
}

asio::awaitable<std::unique_ptr<Connection>> StreamPool::reserve_slot(Slot& slot, const HttpRoute& route, Pool& pool,
                                                                      const ExchangeDeadline& deadline) {
  Waiter waiter(*this, slot);
  bool is_in_time = true;
  if (waiter.get_state() == Waiter::State::queued) is_in_time = co_await waiter.event.wait(deadline.get_expiry());
  if (is_in_time && waiter.get_state() == Waiter::State::connecting)
    is_in_time = co_await run_connect_task(waiter, route, pool, deadline.get_expiry());
  if (!is_in_time) throw deadline.make_error(false);
  if (waiter.error) throw Error(*waiter.error);
  co_return std::move(waiter.http1_connection);
}

asio::awaitable<bool> StreamPool::run_connect_task(Waiter& waiter, const HttpRoute& route, Pool& pool,
                                                   Clock::time_point deadline) {
  const auto cancellation = co_await asio::this_coro::cancellation_state;
  const auto executor = co_await asio::this_coro::executor;
  waiter.connect_task = std::make_shared<CancellableTask>(executor);
  try {
    co_await waiter.connect_task->run(connect(waiter, route, pool), deadline);
  } catch (...) {
    if (!waiter.connect_task->is_cancelled() || cancellation.cancelled() != asio::cancellation_type::none) throw;
  }
  // Otherwise the deadline or `serve_descriptor_waiters` has cancelled the task, and only the latter finishes `waiter`.
  co_return waiter.get_state() == Waiter::State::finished;
}

asio::awaitable<void> StreamPool::connect(Waiter& waiter, const HttpRoute& route, Pool& pool) {
  const auto executor = co_await asio::this_coro::executor;
  std::shared_ptr<Multiplexer> multiplexer;
  try {
    auto connection = co_await open_connection(route, pool, {.offers_http2 = true, .observer = &waiter});
    if (connection->is_http2()) {
      multiplexer = std::make_shared<Multiplexer>(executor, std::move(connection), route);
      const Duration timeout = route.options.timeouts.connect;
      const bool is_in_time =
          co_await run_with_deadline(deadline_after(timeout), multiplexer->exchange_settings(route));
      if (!is_in_time) throw make_timeout_error(route, "connect", timeout, false);
    } else {
      waiter.http1_connection = std::move(connection);
    }
  } catch (const Error& error) {
    waiter.error = std::make_unique<Error>(error);
  } catch (const boost::system::system_error& error) {
    if (error.code() == asio::error::operation_aborted) throw;
    waiter.error = std::make_unique<Error>(make_socket_error(route, error));
  }

  const std::scoped_lock lock(mutex_);
  waiter.set_state(Waiter::State::finished);
  if (waiter.error) {
    // The requests that were waiting for this connection would otherwise repeat its failure one after another.
    for (std::size_t count = 1; count < expected_stream_limit_ && !waiters_.empty(); ++count) {
      waiters_.front()->error = std::make_unique<Error>(*waiter.error);
      waiters_.front()->set_state(Waiter::State::finished);
    }
  } else if (multiplexer) {
    const std::uint32_t stream_limit = multiplexer->get_stream_limit();
    entries_.push_back({.multiplexer = multiplexer, .reserved_count = 1, .stream_limit = stream_limit});
    waiter.slot = std::move(multiplexer);
    if (stream_limit > 0) expected_stream_limit_ = stream_limit;
    next_offer_time_.reset();
  } else {
    next_offer_time_ = deadline_after(http2_offer_interval);
  }
  serve_waiters();
}

void StreamPool::release_slot(const Slot& slot, const HttpOptions& options, bool keeps_connection) {
  const std::scoped_lock lock(mutex_);
  const auto entry = std::ranges::find(entries_, slot, &Entry::multiplexer);
  entry->stream_limit = slot->get_stream_limit();
  const bool is_idle = --entry->reserved_count == 0;
  if (is_idle) entry->idle_expiry = deadline_after(options.keep_alive);
  serve_waiters();
  if (!is_idle) return;
  std::size_t idle_count = 0;
  close_idle_connections([&](const Entry& idle) {
    if (idle.multiplexer == slot && (!keeps_connection || options.keep_alive <= Duration::zero())) return true;
    return idle.stream_limit == 0 || ++idle_count > options.max_idle_connections;
  });
}

bool StreamPool::expire(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  close_idle_connections([&](const Entry& idle) { return idle.idle_expiry <= now; });
  return entries_.empty();
}

bool StreamPool::close_idle_connection() {
  const std::scoped_lock lock(mutex_);
  bool has_closed = false;
  close_idle_connections([&](const Entry& /*idle*/) { return !std::exchange(has_closed, true); });
  return has_closed;
}

// The first connections are filled first, so that those that are no longer needed expire.
StreamPool::Slot StreamPool::reserve_free_slot() {
  for (Entry& entry : entries_) {
    if (entry.reserved_count >= entry.stream_limit) continue;
    entry.stream_limit = entry.multiplexer->get_stream_limit();
    if (entry.reserved_count >= entry.stream_limit) continue;
    if (entry.reserved_count == 0 && entry.idle_expiry <= get_current_time()) continue;
    ++entry.reserved_count;
    return entry.multiplexer;
  }
  return nullptr;
}

// These requests arrived before all those in `waiters_`.
void StreamPool::serve_descriptor_waiters() {
  while (!descriptor_waiters_.empty()) {
    Waiter& waiter = *descriptor_waiters_.front();
    waiter.slot = reserve_free_slot();
    if (!waiter.slot) return;
    waiter.set_state(Waiter::State::finished);
    waiter.connect_task->cancel();
  }
}

void StreamPool::serve_waiters() {
  serve_descriptor_waiters();
  while (!waiters_.empty()) {
    Waiter& waiter = *waiters_.front();
    waiter.slot = reserve_free_slot();
    if (waiter.slot || (next_offer_time_ && get_current_time() < *next_offer_time_)) {
      waiter.set_state(Waiter::State::finished);
    } else if (next_offer_time_) {
      // The other requests go on over HTTP/1.1 meanwhile.
      next_offer_time_ = deadline_after(http2_offer_interval);
      waiter.set_state(Waiter::State::connecting);
    } else if (waiters_.size() > connecting_count_ * (expected_stream_limit_ - 1)) {
      waiter.set_state(Waiter::State::connecting);
    } else {
      return;
    }
  }
}

template <class Predicate>
void StreamPool::close_idle_connections(Predicate should_close) {
  for (Entry& entry : entries_) {
    if (entry.reserved_count == 0 && should_close(entry)) std::exchange(entry.multiplexer, nullptr)->close();
  }
  std::erase_if(entries_, [](const Entry& entry) { return !entry.multiplexer; });
}

}  // namespace libagent::detail
