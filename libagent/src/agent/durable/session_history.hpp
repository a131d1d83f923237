#pragma once

#include "agent/durable/session_metadata.hpp"
#include "agent/state/run_state.hpp"

/// Loading a session's window. A checkpoint is a document with the reduced form of the window's older entries, so that
/// a turn does not load media and text that no model would see. It is only a cache of the log.
namespace libagent::detail {

struct LoadedHistory {
  std::vector<record::SessionEntry> entries{};  ///< Of the visible turns, and reduced.
  std::size_t bytes = 0;                        ///< Of the messages as they were read.
  std::size_t intact_from = 0;                  ///< From this position on, `entries` equal those of the log.
};

/// Loads the entries from `window.start` up to `end`. Media beyond the newest `max_media_bytes` is not kept.
asio::awaitable<LoadedHistory> load_history(Memory memory, LogKey key, const SessionWindow& window, std::size_t end,
                                            const record::Compacted& compacted, std::size_t max_media_bytes);

struct Checkpoint {
  std::vector<record::SessionEntry> entries{};
  std::size_t end = 0;
  std::size_t window_bytes = 0;  ///< What the next turn loads of the run's history, given this checkpoint.
};

/// Returns a checkpoint of the run's history, or `std::nullopt` if one would save little.
std::optional<Checkpoint> plan_checkpoint(const RunState& state, const LoadedHistory& loaded);
DocumentKey make_checkpoint_key(const LogKey& session);

/// Replaces the session's checkpoint, and returns the new one's id.
asio::awaitable<std::string> store_checkpoint(Memory memory, LogKey key, const Checkpoint& checkpoint);

}  // namespace libagent::detail
