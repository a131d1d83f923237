#include "mcp/server/sessions.hpp"

#include "support/posix/random.hpp"

namespace libagent::mcp {

std::string Sessions::add(std::shared_ptr<Peer> peer, std::string tenant) {
  std::string id = make_random_id("");
  const std::scoped_lock lock(mutex_);
  if (by_use_.size() >= limit_) erase(by_use_.begin(), true);
  const auto entry = by_use_.insert(by_use_.end(), {id, std::move(tenant), std::move(peer)});
  by_id_.emplace(entry->id, entry);
  return id;
}

std::shared_ptr<Peer> Sessions::find(std::string_view id, std::string_view tenant) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_id_.find(id);
  if (found == by_id_.end() || found->second->tenant != tenant) return nullptr;
  by_use_.splice(by_use_.end(), by_use_, found->second);
  return found->second->peer;
}

void Sessions::remove(std::string_view id) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = by_id_.find(id); found != by_id_.end()) erase(found->second, false);
}

void Sessions::erase(std::list<Entry>::iterator entry, bool let_calls_finish) {
  entry->peer->cancel_requests(let_calls_finish);
  by_id_.erase(entry->id);
  by_use_.erase(entry);
}

}  // namespace libagent::mcp
