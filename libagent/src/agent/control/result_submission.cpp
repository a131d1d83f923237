#include "agent/control/result_submission.hpp"

#include "agent/control/signals.hpp"
#include "agent/durable/run_edit.hpp"
#include "agent/durable/stored_logs.hpp"
#include "agent/state/submission.hpp"
#include "support/async/offload.hpp"
#include "support/posix/random.hpp"
#include "support/text/message_size.hpp"

namespace libagent::detail {
namespace {

DocumentKey make_offer_key(LogKey run, std::string document_id) {
  return {std::move(run), "libagent.results", std::move(document_id)};
}

class ResultSubmission {
 public:
  ResultSubmission(Memory memory, LogKey run, SubmittedResult result)
      : memory_(std::move(memory)), run_(std::move(run)) {
    results_.push_back(std::move(result));
  }

  asio::awaitable<void> wait_until_recorded() {
    const auto deadline = deadline_after(RunLimits().lock_wait);
    for (Duration delay(2);; delay = std::min(2 * delay, Duration(200))) {
      bool is_recorded = co_await try_record_result();
      if (!is_recorded) is_recorded = co_await offer_result();
      if (is_recorded) co_return;
      if (get_current_time() >= deadline) throw_lock_timeout(run_);
      co_await sleep_for(delay);
    }
  }

  asio::awaitable<void> withdraw_offer() {
    if (document_id_.empty()) co_return;
    const DocumentKey key = make_offer_key(run_, document_id_);
    try {
      co_await memory_->erase(key);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the document is then removed with its run
    }
  }

 private:
  RunStatus record_result(Journal& journal, const RunState& state, RunStatus status) const {
    if (status == RunStatus::none) throw_no_such_run(run_.id);
    auto new_results = get_new_results(state, results_, start_time_ms_);
    if (new_results.empty()) return RunStatus::none;
    if (status == RunStatus::failed)
      throw Error(ErrorCode::conflict, describe_log(run_) + " has failed; retry or resume it first");
    journal.start_writing();
    journal.record(std::move(new_results.front()));
    return status == RunStatus::paused && get_pending_calls(state).empty() ? RunStatus::queued : status;
  }

  // Returns false while another owner has the run's lease.
  asio::awaitable<bool> try_record_result() {
    const RunEdit edit = [this](Journal& journal, const RunState& state,
                                RunStatus status) -> asio::awaitable<RunStatus> {
      co_return record_result(journal, state, status);
    };
    try {
      co_await edit_run(memory_, run_, edit, EditOptions{Duration::zero()});
    } catch (const Error& error) {
      if (error.code() != ErrorCode::conflict || !error.details().retryable) throw;
      co_return false;
    }
    co_return true;
  }

  // Returns true if the journal has the result. Throws if the journal shows that it never will.
  asio::awaitable<bool> offer_result() {
    const auto log = co_await memory_->find(run_);
    if (log && std::exchange(checked_length_, log->length) != log->length) {
      const RunState state = co_await read_run_state(memory_, *log);
      if (!may_defer_later(state, results_.front().call_id)) {
        const auto new_results = get_new_results(state, results_, start_time_ms_);
        if (new_results.empty()) co_return true;
        if (document_id_.empty() && memory_->get_coordinator() != nullptr) co_await store_offer(new_results.front());
      }
    }
    if (!document_id_.empty())
      publish_signal(*memory_->get_coordinator(), make_run_topic(run_), RunSignal::result, document_id_);
    co_return false;
  }

  asio::awaitable<void> store_offer(const record::ResultSubmitted& submitted) {
    const Message message(Role::tool, std::vector<Part>(1, submitted.result));
    auto encoding =
        offload_if_large(measure_size(message).get_total_bytes(), [message] { return record::encode(message); });
    const std::string value = co_await std::move(encoding);
    document_id_ = make_random_id("");
    const DocumentKey key = make_offer_key(run_, document_id_);
    co_await memory_->put(key, value);
  }

  Memory memory_;
  LogKey run_;
  std::vector<SubmittedResult> results_;  // Has one element.
  std::int64_t start_time_ms_ = get_unix_time_ms();
  std::size_t checked_length_ = 0;
  std::string document_id_;  // Empty until the result is offered.
};

asio::awaitable<void> submit_and_withdraw(ResultSubmission& submission) {
  std::exception_ptr failure;
  try {
    co_await submission.wait_until_recorded();
  } catch (...) {
    failure = std::current_exception();
  }
  co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
  co_await submission.withdraw_offer();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

asio::awaitable<void> submit_result(Memory memory, LogKey run, SubmittedResult result) {
  ResultSubmission submission(std::move(memory), std::move(run), std::move(result));
  const auto task = std::make_shared<CancellableTask>(co_await asio::this_coro::executor);
  co_await task->run(submit_and_withdraw(submission));
}

asio::awaitable<std::optional<SubmittedResult>> read_offered_result(Memory memory, LogKey run,
                                                                    std::string document_id) {
  const DocumentKey key = make_offer_key(std::move(run), std::move(document_id));
  auto value = co_await memory->get(key);
  if (!value) co_return std::nullopt;
  const std::size_t bytes = value->size();
  auto decoding = offload_if_large(bytes, [value = std::move(*value)] {
    const auto result = std::get<ToolResult>(record::decode_message(value).parts().at(0));
    return std::optional<SubmittedResult>({result.call_id, result.content, result.is_error});
  });
  co_return co_await std::move(decoding);
}

}  // namespace libagent::detail
