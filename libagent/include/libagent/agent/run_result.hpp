#pragma once

#include <libagent/core/error.hpp>
#include <libagent/core/event.hpp>
#include <libagent/core/message.hpp>

#include <exception>
#include <memory>
#include <string>
#include <vector>

namespace libagent {

struct IntermediateStep {
  std::string thought;
  Action action;
  Observation observation;
};

/// An entry of a team's transcript.
struct Contribution {
  std::string author;
  std::string text;
  std::string recipient{};  ///< Of a supervisor's task, or of a worker's report.

  bool operator==(const Contribution&) const = default;
};

/// Why a team's run ended: its supervisor answered, its `finish_condition` held, or its rounds were used up.
BOOST_DEFINE_ENUM_CLASS(TeamEnding, none, answered, finished, max_rounds)

struct RunResult {
  std::string output{};
  int steps = 0;  ///< Model turns.
  /// One for each of the model's calls, in its order. Filled with `return_intermediate_steps`, and on failure.
  std::vector<IntermediateStep> intermediate_steps{};
  Usage usage{};  ///< This, `requests` and `cost` include the agents inside the run.
  /// The conversation without the system prompt; in a session, what this run added to it.
  /// Every call has its result, also after a failure.
  std::vector<Message> messages{};
  std::string run_id{};
  int requests = 0;
  double cost = 0;                         ///< Of the models that have a price.
  std::vector<Contribution> transcript{};  ///< Of a `HandoffChain` or a `Crew`, as is `ending`.
  TeamEnding ending = TeamEnding::none;
  /// What `send_message` accepted and `messages` lacks, because the run paused or failed first. A resume delivers them.
  std::vector<std::string> unread_messages{};
};

template <class T>
struct TypedResult : RunResult {
  T value;
};

/// Every failed run throws this.
class RunError : public Error {
 public:
  RunError(const Error& error, RunResult partial, std::exception_ptr cause)
      : Error(error), partial_(std::make_shared<const RunResult>(std::move(partial))), cause_(std::move(cause)) {}

  /// All that the run did. Its `output` is the text of a reply that did not complete, or a refusal; else empty.
  const RunResult& partial() const noexcept { return *partial_; }
  /// What a tool, a listener or a model threw, untouched; may be null.
  const std::exception_ptr& cause() const noexcept { return cause_; }

 private:
  std::shared_ptr<const RunResult> partial_;
  std::exception_ptr cause_;
};

class MaxStepsExceeded : public RunError {
 public:
  using RunError::RunError;
};

class MaxRoundsExceeded : public RunError {
 public:
  using RunError::RunError;

  const std::vector<Contribution>& transcript() const noexcept { return partial().transcript; }
};

/// The run is stored, holds nothing, and goes on when it is resumed with decisions or results for its calls.
class RunPaused : public RunError {
 public:
  RunPaused(const RunResult& partial, std::vector<PendingCall> calls)
      : RunError(Error(ErrorCode::paused, "the run '" + partial.run_id + "' awaits " +
                                              (calls.at(0).awaits_result ? "the result" : "approval") + " of " +
                                              calls.at(0).tool),
                 partial, nullptr),
        calls_(std::make_shared<const std::vector<PendingCall>>(std::move(calls))) {}

  const std::string& run_id() const noexcept { return partial().run_id; }
  const std::vector<PendingCall>& calls() const noexcept { return *calls_; }

 private:
  std::shared_ptr<const std::vector<PendingCall>> calls_;
};

}  // namespace libagent
