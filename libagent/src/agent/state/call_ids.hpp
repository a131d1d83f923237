#pragma once

#include "agent/state/run_state.hpp"
#include "support/posix/random.hpp"

#include <set>

namespace libagent::detail {

/// The tool call ids that a root run and its child runs use.
class CallIds {
 public:
  /// Includes the ids of approval requests: a decided id must never name another call, even after its run has ended.
  void add_all(const RunState& state) {
    for (const auto& message : state.messages) {
      for (const auto* call : parts_of<ToolCall>(message.parts())) try_add(call->id);
    }
    for (const auto& [id, request] : state.approval_requests) try_add(id);
    for (const auto& [id, result] : state.submitted_results) try_add(id);
    for (const OpenCall& open : state.open_calls) {
      for (const RunState& child : open.children) add_all(child);
    }
  }

  /// Adds `id`, first replacing it with a random one if it is empty or in use.
  void make_unique(std::string& id) {
    while (id.empty() || !try_add(id)) id = make_random_id(own_call_id_prefix);
  }

 private:
  bool try_add(const std::string& id) { return hashes_.insert(std::hash<std::string>()(id)).second; }

  std::set<std::size_t> hashes_;  // On a collision, `make_unique` replaces the id with a random one.
};

}  // namespace libagent::detail
