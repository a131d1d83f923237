#pragma once

#include "agent/state/records.hpp"

#include <libagent/core/json.hpp>
#include <libagent/core/json_mapping.hpp>
#include <libagent/core/memory.hpp>

/// The names of the described members are the stored format: see docs/stored-format.md.
namespace libagent::detail {

/// What the next turn of a session loads, if its `ContextPolicy` has the same `limits`.
struct SessionWindow {
  std::vector<std::size_t> limits{};
  std::size_t start = 0;
  std::size_t bytes = 0;
  std::string checkpoint_id{};  ///< Of the document that stands for the entries before `checkpoint_end`.
  std::size_t checkpoint_end = 0;
  std::vector<std::size_t> large_positions{};  ///< Ascending. No read of the log includes two of them.
};
BOOST_DESCRIBE_STRUCT(SessionWindow, (), (limits, start, bytes, checkpoint_id, checkpoint_end, large_positions))

/// The `meta` of a session's log.
struct SessionMetadata {
  std::string run{};  ///< The id of the durable run that has reserved the session.
  record::Compacted compacted{};
  SessionWindow window{};
  /// The entries that end the step in progress of a turn without a journal. The next turn appends them.
  std::vector<std::string> open_step{};
  std::vector<std::string> open_step_documents{};  ///< The keys of the documents with what `open_step` had to shorten.
  std::size_t truncation_count = 0;
};
BOOST_DESCRIBE_STRUCT(SessionMetadata, (), (run, compacted, window, open_step, open_step_documents, truncation_count))

/// Throws `Error` with `store` if the metadata is corrupt.
inline SessionMetadata parse_session_metadata(const LogInfo& log) {
  if (log.state.meta.empty()) return {};
  const json::value stored = record::decode_json(log.state.meta);
  try {
    return from_json<SessionMetadata>(stored);
  } catch (const std::exception& error) {
    record::throw_corrupt(error.what());
  }
}

inline LogState make_session_state(const SessionMetadata& metadata) {
  return {metadata.run.empty() ? RunStatus::none : RunStatus::paused, "", json_text(to_json(metadata))};
}

}  // namespace libagent::detail
