#pragma once

#include "agent/state/run_state.hpp"

#include <libagent/agent/run_options.hpp>
#include <libagent/core/memory.hpp>

/// The results of deferred calls. Only the owner of a journal's lease can record one, so a result for a run that is
/// executing goes to its attempt as a temporary document, which a `RunSignal::result` names.
namespace libagent::detail {

/// Returns once the run's journal has the result.
asio::awaitable<void> submit_result(Memory memory, LogKey run, SubmittedResult result);

/// For the attempt that has received a signal with `document_id`. Returns `std::nullopt` if the submitter has left.
asio::awaitable<std::optional<SubmittedResult>> read_offered_result(Memory memory, LogKey run, std::string document_id);

}  // namespace libagent::detail
