#pragma once

#include "agent/state/run_state.hpp"

#include <libagent/agent/run_options.hpp>

namespace libagent::detail {

/// Returns the first records of a new run, moving their values out of `settings`. Throws `Error` with `invalid_config`
/// for settings that conflict.
std::vector<record::Record> make_initial_records(std::string agent, std::string query, std::string nonce,
                                                 RunSettings::Values& settings);
/// Returns the state that a journal's entries lead to. Throws `Error` with `store` if they are corrupt.
RunState replay(const std::vector<std::string>& entries);
/// Returns entries that lead to `state`.
std::vector<record::Entry> make_snapshot(const RunState& state);

}  // namespace libagent::detail
