#pragma once

#include "agent/state/suspension.hpp"

#include <libagent/agent/run_options.hpp>

/// Checks of what a host sends to a run that has already started.
namespace libagent::detail {

/// Returns `text` as valid UTF-8. Throws `Error` with `invalid_config` if it is blank, and with `limit_exceeded` if it
/// is too long.
std::string check_input(std::string text);

/// Returns a record for each of `results` that is not recorded yet. Throws `Error` with `conflict` for one whose call
/// has another result, had timed out at `time_ms` or awaits none.
std::vector<record::ResultSubmitted> get_new_results(const RunState& root, const std::vector<SubmittedResult>& results,
                                                     std::int64_t time_ms);

}  // namespace libagent::detail
