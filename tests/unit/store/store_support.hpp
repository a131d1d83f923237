#pragma once

#include "support/cancelling.hpp"
#include "support/postgres_server.hpp"

namespace libagent::testing {

inline LogKey session_key(std::string id) { return {"tenant", LogKind::session, std::move(id)}; }
inline DocumentKey document_key(std::string key) { return {session_key("s"), "space", std::move(key)}; }
inline Lease hour_lease(std::string owner) { return {std::move(owner), 1h}; }

inline std::vector<LogWrite> one_entry(const LogKey& key, std::size_t position, std::string entry) {
  return {{key, position, {std::move(entry)}}};
}

/// Claims the session `id` and commits `count` entries to it, one at a time. False if a commit is refused.
inline asio::awaitable<bool> append_entries(Memory store, std::string id, std::size_t count) {
  const LogKey key = session_key(id);
  const Lease lease = hour_lease(id);
  co_await store->claim(key, lease);
  for (std::size_t i = 0; i < count; ++i) {
    const bool held = co_await store->commit(one_entry(key, i, std::to_string(i)), lease);
    if (!held) co_return false;
  }
  co_return true;
}

}  // namespace libagent::testing
