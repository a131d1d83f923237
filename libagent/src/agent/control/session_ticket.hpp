#pragma once

#include "support/async/async_event.hpp"
#include "support/namespace.hpp"

#include <libagent/core/memory.hpp>

#include <list>
#include <map>

namespace libagent::detail {

/// A run's position among those of this process that wait for one session of one store handle. A lease alone would
/// let them proceed in any order.
class SessionTicket {
 public:
  SessionTicket(const BaseMemory& memory, std::string tenant, std::string session_id);
  SessionTicket(const SessionTicket&) = delete;
  SessionTicket& operator=(const SessionTicket&) = delete;
  ~SessionTicket();

  /// Throws a retryable `conflict` after `timeout`.
  asio::awaitable<void> wait_until_first(Duration timeout);

 private:
  struct Registry {
    std::mutex mutex;
    std::map<std::pair<const BaseMemory*, LogKey>, std::list<SessionTicket*>> queues;
  };

  static std::shared_ptr<Registry> get_registry();
  bool is_first();

  std::shared_ptr<Registry> registry_ = get_registry();  // A ticket may outlive static objects.
  decltype(Registry::queues)::iterator queue_;
  std::list<SessionTicket*>::iterator position_;
  AsyncEvent became_first_;
};

}  // namespace libagent::detail
