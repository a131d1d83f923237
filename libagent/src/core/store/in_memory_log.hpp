#pragma once

#include "support/namespace.hpp"

#include <libagent/core/memory.hpp>

#include <set>

namespace libagent::in_memory {

/// What the containers spend on each element, roughly.
inline constexpr std::size_t overhead_bytes = 128;

struct Log {
  LogKey key;
  std::size_t number;  ///< Counts from 1, in order of creation.
  std::chrono::system_clock::time_point updated = std::chrono::system_clock::now();
  Clock::time_point update_time = get_current_time();  ///< `updated`, on the clock of delays.
  std::vector<std::string> entries{};
  /// Only `Tables::set_state` changes these two, because they are indexed.
  LogState state{};
  std::optional<Clock::time_point> due{};

  std::string owner{};
  Clock::time_point leased_until{};
  bool is_released = false;
  std::size_t claim_count = 0;
  std::size_t commit_number = 0;  ///< The highest `LogWrite::commit_number` of this owner.

  std::vector<std::string> inbox{};
  std::set<std::string> message_ids{};

  bool is_leased() const { return !is_released && get_current_time() < leased_until; }
  bool is_runnable() const { return !due && (state.status == RunStatus::queued || state.status == RunStatus::running); }
  bool is_unfinished() const {
    return state.status == RunStatus::queued || state.status == RunStatus::running || state.status == RunStatus::paused;
  }
  LogInfo get_info() const { return {key, entries.size(), state, updated}; }

  void set_lease(const Lease& lease) {
    if (owner != lease.owner) commit_number = 0;
    owner = lease.owner;
    leased_until = deadline_after(lease.time);
    is_released = false;
  }

  void release_lease() {
    is_released = true;
    claim_count = 0;
  }

  void record_update() {
    updated = std::chrono::system_clock::now();
    update_time = get_current_time();
  }
};

/// What `texts` count against `max_bytes`.
template <class Texts>
std::size_t count_bytes(const Texts& texts) {
  std::size_t total = 0;
  for (const std::string& text : texts) total += text.size() + overhead_bytes;
  return total;
}

/// Up to `limit` texts from `position` on.
inline std::vector<std::string> copy_texts(const std::vector<std::string>& texts, std::size_t position,
                                           std::size_t limit) {
  if (position >= texts.size()) return {};
  const auto first = texts.begin() + static_cast<std::ptrdiff_t>(position);
  return {first, first + static_cast<std::ptrdiff_t>(std::min(limit, texts.size() - position))};
}

}  // namespace libagent::in_memory
