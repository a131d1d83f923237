#pragma once

#include "agent/durable/log_writer.hpp"
#include "agent/durable/session_metadata.hpp"
#include "agent/state/run_state.hpp"

#include <set>

namespace libagent::detail {

/// The step in progress of a session turn that has no journal, in the form that ends it if the process dies.
///
/// The session's metadata holds it, and is written again for each call. A large result is therefore shortened there,
/// and stored whole, once, as a document.
class OpenStep {
 public:
  OpenStep(LogWriter& writer, const RunState& run) : writer_(writer), run_(run) {}

  /// The calls that an entrypoint has in flight, which are not part of its state.
  void add_nested_call(ToolCall call) { nested_calls_.push_back(std::move(call)); }
  void remove_nested_call(const std::string& call_id);

  /// Stores the large results and added messages that have no document yet.
  asio::awaitable<void> store_documents(LogKey session);
  /// Sets `open_step` and `open_step_documents`.
  void encode(SessionMetadata& metadata) const;
  bool has_documents() const { return !all_keys_.empty(); }
  asio::awaitable<void> erase_documents(LogKey session);

 private:
  LogWriter& writer_;
  const RunState& run_;
  std::vector<ToolCall> nested_calls_;
  AsyncSemaphore document_lock_{1};
  std::size_t message_count_ = 0;  // Identifies the step that `step_keys_` belong to.
  std::set<std::string> step_keys_;
  std::set<std::string> all_keys_;
};

/// Returns `metadata.open_step` with the contents of its documents.
asio::awaitable<std::vector<std::string>> load_open_step(Memory memory, LogKey session, SessionMetadata metadata);
asio::awaitable<void> erase_step_documents(Memory memory, LogKey session, std::vector<std::string> keys);

}  // namespace libagent::detail
