#include "agent/durable/expiry.hpp"
#include "agent/durable/stored_logs.hpp"
#include "agent/state/records.hpp"

#include <libagent/agent/sessions.hpp>

namespace libagent {
namespace {

asio::awaitable<std::vector<SessionInfo>> to_session_infos(asio::awaitable<std::vector<LogInfo>> listing) {
  const auto logs = co_await std::move(listing);
  std::vector<SessionInfo> sessions;
  sessions.reserve(logs.size());
  for (const auto& log : logs) sessions.push_back({log.key.id, log.length, log.updated});
  co_return sessions;
}

asio::awaitable<std::vector<Message>> read_session(Memory memory, LogKey key, std::size_t from, std::size_t limit) {
  const auto log = co_await find_log(memory, key);
  std::vector<Message> messages;
  if (!log || from >= log->length) co_return messages;
  const auto entries = co_await read_entries(memory, key, from, std::min(limit, log->length - from));
  messages.reserve(entries.size());
  for (const auto& entry : entries) messages.push_back(record::decode_message(entry));
  co_return messages;
}

// The runs are removed here too, for a store of the host's that does not know `owned_runs_space`.
asio::awaitable<void> remove_session(Memory memory, LogKey key) {
  check_id("an id", key.id);
  const DocumentKey first{key, std::string(owned_runs_space), ""};
  const auto owned_runs = co_await memory->scan(first, std::numeric_limits<std::size_t>::max());
  co_await remove_log(memory, key);
  for (const Document& owned : owned_runs) {
    const LogKey run{key.tenant, LogKind::run, owned.key};
    co_await remove_log(memory, run);
  }
}

}  // namespace

Sessions::Sessions(Memory memory, std::string tenant) : memory_(std::move(memory)), tenant_(std::move(tenant)) {
  check_store(memory_, tenant_);
}

asio::awaitable<std::vector<SessionInfo>> Sessions::list(std::string after, std::size_t limit) const {
  return to_session_infos(list_logs(memory_, {tenant_, LogKind::session, std::move(after)}, limit));
}

asio::awaitable<std::vector<Message>> Sessions::read(std::string id, std::size_t from, std::size_t limit) const {
  return read_session(memory_, {tenant_, LogKind::session, std::move(id)}, from, limit);
}

asio::awaitable<void> Sessions::remove(std::string id) const {
  return remove_session(memory_, {tenant_, LogKind::session, std::move(id)});
}

asio::awaitable<std::size_t> Sessions::expire(Duration age) const { return expire_sessions(memory_, tenant_, age); }

}  // namespace libagent
