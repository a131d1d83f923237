#include "net/client/descriptors/eviction.hpp"

#include <list>
#include <mutex>

namespace libagent::detail {
namespace {

struct OwnerRegistry {
  std::mutex mutex;
  std::list<IdleConnectionOwner*> owners;
};

OwnerRegistry& get_owner_registry() {
  static auto* const registry = new OwnerRegistry();  // Never destroyed, since a static context may outlive it.
  return *registry;
}

}  // namespace

void register_idle_connection_owner(IdleConnectionOwner& owner) {
  auto& [mutex, owners] = get_owner_registry();
  const std::scoped_lock lock(mutex);
  owners.push_back(&owner);
}

void unregister_idle_connection_owner(IdleConnectionOwner& owner) {
  auto& [mutex, owners] = get_owner_registry();
  const std::scoped_lock lock(mutex);
  owners.remove(&owner);
}

bool evict_idle_connection() {
  auto& [mutex, owners] = get_owner_registry();
  const std::scoped_lock lock(mutex);
  for (std::size_t count = owners.size(); count > 0; --count) {
    owners.splice(owners.end(), owners, owners.begin());  // Round robin.
    if (owners.back()->close_idle_connection()) return true;
  }
  return false;
}

}  // namespace libagent::detail
