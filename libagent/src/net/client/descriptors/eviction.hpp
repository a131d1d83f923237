#pragma once

namespace libagent::detail {

/// Has idle connections that any thread may close when the process is short of descriptors.
class IdleConnectionOwner {
 public:
  /// Returns false if it has no idle connection.
  virtual bool close_idle_connection() = 0;

 protected:
  ~IdleConnectionOwner() = default;
};

// Call these three without holding a mutex that an owner takes.

void register_idle_connection_owner(IdleConnectionOwner& owner);
/// Waits for any eviction that is in progress.
void unregister_idle_connection_owner(IdleConnectionOwner& owner);
/// Closes one idle connection of any owner in the process. Returns false if there is none.
bool evict_idle_connection();

}  // namespace libagent::detail
