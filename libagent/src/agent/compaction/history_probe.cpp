// Finds the messages of a session that are rejected by themselves, by bisection. A probe is a request with some of the
// history withheld and with a neutral query, so a rejected query never causes a message to be withheld.

#include "agent/compaction/compaction.hpp"
#include "agent/loop/model_call.hpp"
#include "agent/view/rejection.hpp"
#include "agent/view/view.hpp"

#include <algorithm>

namespace libagent::detail {
namespace {

using record::Compacted;

constexpr const char* neutral_query = "Reply with the single word OK.";
constexpr std::size_t max_model_probe_count = 64;

bool is_crew_member(const Run& run) {
  return run.parent != nullptr && run.parent->definition->strategy.make_member_query != nullptr;
}

// The query of a crew's member holds the crew's view, so the history is that of the outermost such crew.
Run& get_history_owner(Run& run) { return is_crew_member(run) ? get_history_owner(*run.parent) : run; }

std::string make_query_from_crew(const Run& member, const RunState& crew) {
  return member.parent->definition->strategy.make_member_query(crew, member.link->source->agent);
}

// Returns whether the query of `run` has changed, because its crew has withheld more since it was made.
bool try_refresh_query(Run& run) {
  if (!is_crew_member(run)) return false;
  try_refresh_query(*run.parent);
  std::string query = make_query_from_crew(run, run.parent->get_state());
  if (query == run.get_state().get_own_messages().front().text()) return false;
  run.recorder.record(record::QueryShortened{std::move(query)});
  return true;
}

// Returns the state of `run` before its first request, if the owner of its history had `compacted` and
// the neutral query.
RunState make_probe_state(const Run& run, const Compacted& compacted) {
  RunState probe;
  if (is_crew_member(run)) {
    probe.messages.push_back(Message::user(make_query_from_crew(run, make_probe_state(*run.parent, compacted))));
    return probe;
  }
  probe = run.get_state();
  probe.open_calls.clear();
  while (probe.messages.size() > probe.query_index) probe.messages.pop_back();
  probe.messages.push_back(Message::user(neutral_query));
  probe.compacted = compacted;
  return probe;
}

class HistorySearch {
 public:
  HistorySearch(Run& run, Request rejected)
      : run_(run),
        state_(get_history_owner(run).get_state()),
        rejected_(std::move(rejected)),
        candidates_(list_withholding_candidates(state_)) {}

  // Returns `std::nullopt` unless the history is rejected without the query, and accepted once it is all withheld.
  asio::awaitable<std::optional<Compacted>> find_withholding(bool is_request_vetoed) {
    if (is_request_vetoed) uses_hooks_only_ = co_await is_vetoed_by_run(rejected_);
    const bool is_history_rejected = co_await is_rejected(state_.compacted);
    if (!is_history_rejected) co_return std::nullopt;
    const Compacted all_withheld = make_plan(candidates_.size());
    const bool is_always_rejected = co_await is_rejected(all_withheld);
    if (is_always_rejected) co_return std::nullopt;
    co_await bisect_range(0, candidates_.size());
    if (withheld_.empty()) co_return std::nullopt;
    co_return make_plan(0);
  }

 private:
  // Withholds what has been found so far, and the first `untested_count` candidates.
  Compacted make_plan(std::size_t untested_count) const {
    return withhold_candidates(withhold_candidates(state_.compacted, std::span(candidates_).first(untested_count)),
                               withheld_);
  }

  // Showing the candidates in [`from`, `to`) causes a rejection. The newer half is tested first.
  asio::awaitable<void> bisect_range(std::size_t from, std::size_t to) {
    if (to - from == 1 || model_probe_count_ >= max_model_probe_count) {
      for (; from < to; ++from) withheld_.push_back(candidates_[from]);
      co_return;
    }
    const std::size_t middle = from + (to - from) / 2;
    co_await test_range(middle, to);
    co_await test_range(from, middle);
  }

  asio::awaitable<void> test_range(std::size_t from, std::size_t to) {
    const Compacted plan = make_plan(from);
    const bool has_rejected_message = co_await is_rejected(plan);
    if (has_rejected_message) co_await bisect_range(from, to);
  }

  asio::awaitable<bool> is_rejected(const Compacted& compacted) {
    Request request = rejected_;
    request.messages.assign(1, rejected_.messages.front());  // The system prompt.
    append_view(make_probe_state(run_, compacted), request.messages);
    return uses_hooks_only_ ? is_vetoed_by_run(std::move(request)) : is_rejected_by_model(std::move(request));
  }

  asio::awaitable<bool> is_vetoed_by_run(Request request) const {
    const SharedHookChain hooks = run_.scope.hooks;
    if (!hooks) co_return false;
    try {
      for (const auto& hook : hooks->before_model) co_await hook(request);
    } catch (const Veto&) {
      co_return true;
    }
    co_return false;
  }

  asio::awaitable<bool> is_rejected_by_model(Request request) {
    ++model_probe_count_;
    const LLM llm = with_usage_accounting(run_, run_.definition->model, "");
    ReplyObserver observer;
    try {
      const Reply reply = co_await llm.complete(request, observer);
      co_return reply.finish == FinishReason::content_filter || reply.finish == FinishReason::refusal;
    } catch (const Error& error) {
      if (!is_input_rejection(error)) throw;
    }
    co_return true;
  }

  Run& run_;
  const RunState& state_;  // Of the owner of the history.
  Request rejected_;
  std::vector<record::Reduction> candidates_;
  std::vector<record::Reduction> withheld_;
  bool uses_hooks_only_ = false;
  std::size_t model_probe_count_ = 0;
};

}  // namespace

asio::awaitable<bool> try_withhold_rejected_history(Run& run, Request rejected, Error error) {
  if (try_refresh_query(run)) co_return true;
  Run& owner = get_history_owner(run);
  const RunState& state = run.get_state();
  const auto own_messages = state.get_own_messages();
  // A model that has replied in this run has accepted the history.
  if (std::ranges::count(own_messages, Role::assistant, &Message::role) > 0) co_return false;
  const bool has_output = state.usage.output_tokens > 0 || !state.partial_output.empty();
  // A model that has started a reply has accepted the request, so the history is a less likely cause.
  if (count_preceding_failures(owner.get_state()) < (has_output ? 2U : 1U)) co_return false;
  HistorySearch search(run, std::move(rejected));
  std::optional<Compacted> plan;
  try {
    plan = co_await search.find_withholding(error.code() == ErrorCode::vetoed && !has_output);
  } catch (const Error&) {
    co_return false;  // The run fails with `error`, and the next turn searches again.
  }
  if (!plan) co_return false;
  owner.recorder.record(std::move(*plan));
  try_refresh_query(run);
  co_return true;
}

}  // namespace libagent::detail
