#include "core/store/in_memory_tables.hpp"

#include <libagent/core/error.hpp>

namespace libagent::in_memory {
namespace {

std::size_t count_log_bytes(const Log& log) {
  return 2 * (log.key.tenant.size() + log.key.id.size() + overhead_bytes) + log.state.meta.size() +
         count_bytes(log.entries) + count_bytes(log.inbox) + count_bytes(log.message_ids);
}

std::size_t count_document_bytes(const DocumentPath& path, const std::string& value) {
  const auto& [scope, space, key] = path;
  return scope.tenant.size() + scope.id.size() + space.size() + key.size() + value.size() + 2 * overhead_bytes;
}

template <class Index>
void update_index(Index& index, const typename Index::key_type& key, Log& log, bool is_present) {
  if (is_present) {
    index.emplace(key, &log);
  } else {
    index.erase(key);
  }
}

}  // namespace

void Tables::resize(std::size_t freed_bytes, std::size_t added_bytes) {
  if (added_bytes > freed_bytes && used_bytes_ + added_bytes - freed_bytes > max_bytes_) {
    throw Error(ErrorCode::limit_exceeded, "the in-memory store is full at max_bytes = " + std::to_string(max_bytes_) +
                                               "; remove or expire something, or use a larger or a SQL store");
  }
  used_bytes_ = used_bytes_ + added_bytes - freed_bytes;
}

Log* Tables::find_log(const LogKey& key) {
  const auto found = logs_.find(key);
  return found != logs_.end() ? &found->second : nullptr;
}

Log& Tables::find_or_create_log(const LogKey& key) {
  if (Log* found = find_log(key)) return *found;
  Log log{.key = key, .number = ++last_number_};
  resize(0, count_log_bytes(log));
  Log& created = logs_.emplace(key, std::move(log)).first->second;
  update_indexes(created, true);
  return created;
}

void Tables::set_state(Log& log, LogState state, std::optional<Clock::time_point> due) {
  if (state == log.state && due == log.due) return;
  update_indexes(log, false);
  log.state = std::move(state);
  log.due = due;
  update_indexes(log, true);
}

void Tables::promote_due_runs(std::string_view agent) {
  const auto now = get_current_time();
  for (auto next = indexes_.delayed.lower_bound({agent, Clock::time_point::min(), 0});
       next != indexes_.delayed.end();) {
    const auto due = std::get<Clock::time_point>(next->first);
    Log& log = *(next++)->second;  // `set_state` erases the element.
    if (log.state.agent != agent || due > now) break;
    LogState state = log.state;
    if (std::exchange(state.status, RunStatus::queued) != RunStatus::queued) {
      log.record_update();
      log.update_time = due;
    }
    set_state(log, std::move(state), std::nullopt);
  }
}

void Tables::update_indexes(Log& log, bool is_present) {
  const LogKey& key = log.key;
  const LogState& state = log.state;
  if (log.is_runnable()) {
    update_index(indexes_.runnable, {state.agent, log.number}, log, is_present);
    update_index(indexes_.runnable_of_tenant, {state.agent, key.tenant, log.number}, log, is_present);
  }
  if (log.due) update_index(indexes_.delayed, {state.agent, *log.due, log.number}, log, is_present);
  if (!state.session_id.empty()) {
    update_index(indexes_.of_session, {key.tenant, state.session_id, !state.has_session, log.number}, log, is_present);
  }
  update_index(indexes_.by_status, {state.status, key.kind, key.tenant, key.id}, log, is_present);
}

void Tables::remove_log(const LogKey& key) {
  const auto removed = logs_.extract(key);
  if (!removed) return;
  update_indexes(removed.mapped(), false);
  used_bytes_ -= count_log_bytes(removed.mapped());
}

void Tables::put_documents(std::vector<std::pair<DocumentPath, std::string>> documents) {
  std::size_t freed_bytes = 0;
  std::size_t added_bytes = 0;
  for (const auto& [path, value] : documents) {
    const auto replaced = documents_.find(path);
    if (replaced != documents_.end()) freed_bytes += count_document_bytes(path, replaced->second);
    added_bytes += count_document_bytes(path, value);
  }
  resize(freed_bytes, added_bytes);
  for (auto& [path, value] : documents) documents_.insert_or_assign(std::move(path), std::move(value));
}

bool Tables::erase_document(const DocumentPath& path) {
  const auto removed = documents_.extract(path);
  if (removed) used_bytes_ -= count_document_bytes(removed.key(), removed.mapped());
  return !removed.empty();
}

void Tables::remove_scope(const LogKey& key) {
  for (;;) {
    const auto document = documents_.lower_bound({key, "", ""});
    if (document == documents_.end()) break;
    const auto& [scope, space, name] = document->first;
    if (scope != key) break;
    if (key.kind == LogKind::session && space == owned_runs_space) remove_scope({key.tenant, LogKind::run, name});
    erase_document(document->first);
  }
  remove_log(key);
}

bool Tables::remove_next_of_tenant(const std::string& tenant) {
  const LogKey first_key{tenant, LogKind::session, ""};
  if (const auto log = logs_.lower_bound(first_key); log != logs_.end() && log->first.tenant == tenant) {
    remove_log(log->first);
    return true;
  }
  const auto document = documents_.lower_bound({first_key, "", ""});
  return document != documents_.end() && std::get<LogKey>(document->first).tenant == tenant &&
         erase_document(document->first);
}

}  // namespace libagent::in_memory
