#include "agent/view/compaction_plan.hpp"

#include "agent/view/reduction.hpp"
#include "agent/view/view.hpp"
#include "support/text/message_size.hpp"
#include "support/text/token_estimate.hpp"

#include <algorithm>
#include <cstdint>

namespace libagent::detail {
namespace {

using record::Compacted;
using record::ReductionKind;

constexpr std::size_t min_large_bytes = 1000;  // Shorter results and texts are cut only if no turn can be dropped.
constexpr std::size_t min_newest_result_bytes = 512;
constexpr std::size_t min_older_result_bytes = 128;

std::size_t subtract_or_zero(std::size_t minuend, std::size_t subtrahend) {
  return minuend - std::min(minuend, subtrahend);
}

// Whether `part` is so much of `total` that shrinking the rest is futile.
bool is_dominant(std::size_t part, std::size_t total) { return part > total - total / 4; }

// A quantity that exceeds `capacity` is reduced to `target`.
struct Bound {
  std::size_t capacity = SIZE_MAX;
  std::size_t target = SIZE_MAX;
};

// Builds one plan. Its token counts and bounds exclude the query.
class CompactionPlanner {
 public:
  CompactionPlanner(const RunState& state, CompactionReason reason, bool summarizes)
      : state_(state),
        reason_(reason),
        summarizes_(summarizes),
        plan_(state.compacted),
        start_(get_view_start(state)),
        end_(state.messages.size()) {}

  std::size_t count_messages() const { return end_ - start_; }

  std::size_t count_tokens() const {
    std::size_t tokens = plan_.summary.size() / bytes_per_token;
    for (std::size_t index = start_; index < end_; ++index) tokens += count_tokens(index);
    return tokens;
  }

  // Excludes the query's media, which is never omitted.
  MessageSize measure_view() const {
    MessageSize total;
    for (std::size_t index = start_; index < end_; ++index) {
      const MessageSize size = measure_size(get_message(index));
      total.text_bytes += size.text_bytes;
      if (index != state_.query_index) total.media_bytes += size.media_bytes;
    }
    return total;
  }

  // Keeps the newest media up to the target. Under a policy the newest always stays, and the next one if it fits.
  void omit_old_media(Bound bytes) {
    std::size_t used = 0;
    std::size_t count = 0;
    for (std::size_t index = end_; index-- > start_;) {
      const MessageSize size = measure_size(get_message(index));
      if (size.media_count == 0) continue;
      ++count;
      if (index == state_.query_index) continue;
      used += size.media_bytes;
      const bool is_protected = is_by_policy() && (count == 1 || (count == 2 && used <= bytes.capacity));
      if (used > bytes.target && !is_protected) return reduce_range(ReductionKind::media_omitted, 0, index + 1, 0);
    }
  }

  // Shrinks large results and oversized messages, then drops turns, and last shrinks all results.
  void reduce_tokens(Bound tokens, bool may_drop_turns) {
    const auto fits = [&] { return count_tokens() <= tokens.capacity; };
    if (fits()) return;
    const std::size_t target_bytes = tokens.target * bytes_per_token;
    const std::size_t newest = find_newest_results();
    shorten_oversized_messages(target_bytes);
    const std::size_t large_bytes =
        std::max({min_large_bytes, target_bytes / 8, find_result_limit(end_, tokens.target)});
    shorten_results(newest, large_bytes);
    shorten_results(end_, std::max(large_bytes, target_bytes / 2));
    if (!fits() && may_drop_turns) drop_turns({}, tokens);
    if (!fits()) shorten_results(newest, std::max(min_older_result_bytes, find_result_limit(newest, tokens.target)));
    if (fits()) return;
    const std::size_t last_target = is_by_policy() ? tokens.capacity : tokens.target;
    shorten_results(end_, std::max(min_newest_result_bytes, find_result_limit(end_, last_target)));
  }

  // Keeps the newest turns up to the targets. Without a summary, the previous turn stays if it fits the capacities.
  void drop_turns(Bound messages, Bound tokens) {
    std::size_t used_tokens = plan_.summary.size() / bytes_per_token;
    std::size_t start = state_.query_index;
    for (std::size_t index = end_; index-- > start_;) {
      used_tokens += count_tokens(index);
      if (index >= state_.query_index || (index > start_ && !state_.get_position(index).is_query)) continue;
      const auto limit = start == state_.query_index && !summarizes_ ? &Bound::capacity : &Bound::target;
      if (end_ - index > messages.*limit || used_tokens > tokens.*limit) break;
      start = index;
    }
    if (start == start_) return;
    start_ = start;
    plan_.position = state_.get_position(start).value;
    if (!is_by_policy()) plan_.too_long_before = plan_.position;
  }

  std::optional<Compacted> get_plan() const {
    Compaction event{reason_, start_ - get_view_start(state_)};
    for (std::size_t index = start_; index < end_; ++index) {
      const Message before = get_visible_message(state_, index, state_.compacted.reductions);
      if (measure_size(before) != measure_size(get_message(index))) ++event.shortened_messages;
    }
    if (event.dropped_messages == 0 && event.shortened_messages == 0) return std::nullopt;
    Compacted plan = plan_;
    plan.event = event;
    return plan;
  }

 private:
  bool is_by_policy() const { return reason_ == CompactionReason::policy; }
  Message get_message(std::size_t index) const { return get_visible_message(state_, index, plan_.reductions); }
  std::size_t count_tokens(std::size_t index) const {
    return index == state_.query_index ? 0 : estimate_tokens(get_message(index));
  }

  void reduce_range(ReductionKind kind, std::size_t from, std::size_t to, std::size_t max_bytes) {
    const std::size_t first = from == 0 ? 0 : state_.get_position(from).value;
    add_reduction(plan_.reductions, {kind, first, state_.get_position(to - 1).value + 1, max_bytes, is_by_policy()});
  }

  // Returns the index of the run's last results, or `end_`.
  std::size_t find_newest_results() const {
    for (std::size_t index = end_; index-- > state_.query_index;) {
      if (state_.messages[index].role() == Role::tool) return index;
    }
    return end_;
  }

  std::vector<std::size_t> get_result_sizes(std::size_t end) const {
    std::vector<std::size_t> sizes;
    for (std::size_t index = start_; index < end; ++index) {
      const Message message = get_message(index);
      for (const auto* result : parts_of<ToolResult>(message.parts()))
        sizes.push_back(measure_size(*result).text_bytes);
    }
    return sizes;
  }

  // Returns the largest size to which the results before `end` can be cut so that the view has `target_tokens`, or 0.
  std::size_t find_result_limit(std::size_t end, std::size_t target_tokens) const {
    std::vector<std::size_t> sizes = get_result_sizes(end);
    std::ranges::sort(sizes, std::greater());
    const std::size_t excess_bytes = subtract_or_zero(count_tokens(), target_tokens) * bytes_per_token;
    std::size_t sum = 0;
    for (std::size_t count = 1; count <= sizes.size(); ++count) {
      sum += sizes[count - 1];
      const std::size_t limit = subtract_or_zero(sum, excess_bytes) / count;
      if (count == sizes.size() || limit >= sizes[count]) return limit;
    }
    return 0;
  }

  void shorten_results(std::size_t end, std::size_t max_bytes) {
    if (std::ranges::any_of(get_result_sizes(end), [&](std::size_t size) { return size > max_bytes; }))
      reduce_range(ReductionKind::result_excerpt, 0, end, max_bytes);
  }

  // A message of an earlier turn, or one that a tool added, is oversized if it exceeds the target by itself.
  void shorten_oversized_messages(std::size_t target_bytes) {
    for (std::size_t index = start_; index < end_; ++index) {
      const Role role = state_.messages[index].role();
      if (index == state_.query_index || role == Role::tool || (index > state_.query_index && role == Role::assistant))
        continue;
      if (measure_size(get_message(index)).text_bytes > std::max(min_large_bytes, target_bytes))
        reduce_range(ReductionKind::text_excerpt, index, index + 1, std::max(min_large_bytes, target_bytes / 4));
    }
  }

  const RunState& state_;
  CompactionReason reason_;
  bool summarizes_;
  Compacted plan_;
  std::size_t start_;
  std::size_t end_;
};

}  // namespace

bool may_exceed_policy(const RunState& state, const ContextPolicy& policy) {
  const auto visible = std::span(state.messages).subspan(get_view_start(state));
  return policy.max_tokens || visible.size() > policy.max_messages ||
         measure_size(visible).get_total_bytes() > policy.max_bytes;
}

std::optional<Compacted> plan_policy_compaction(const RunState& state, const ContextPolicy& policy) {
  const Message& query = state.messages[state.query_index];
  CompactionPlanner planner(state, CompactionReason::policy, policy.summarize);
  if (planner.count_messages() > policy.max_messages)
    planner.drop_turns({policy.max_messages, policy.max_messages / 2}, {});

  const MessageSize size = planner.measure_view();
  const std::size_t fixed_bytes = size.text_bytes + measure_size(query).media_bytes;
  if (fixed_bytes + size.media_bytes > policy.max_bytes) {
    planner.omit_old_media(
        {subtract_or_zero(policy.max_bytes, fixed_bytes), subtract_or_zero(policy.max_bytes / 2, fixed_bytes)});
  }

  std::size_t max_tokens = policy.max_tokens.value_or(SIZE_MAX);
  if (size.text_bytes > policy.max_bytes) max_tokens = std::min(max_tokens, policy.max_bytes / bytes_per_token);
  // An oversized query is not counted, or it would hide all the history before it.
  if (!is_dominant(estimate_tokens(query), max_tokens)) max_tokens -= estimate_tokens(query);
  planner.reduce_tokens({max_tokens, max_tokens / 2}, true);
  return planner.get_plan();
}

std::optional<Compacted> plan_overflow_compaction(const RunState& state) {
  CompactionPlanner planner(state, CompactionReason::context_too_long, false);
  const MessageSize size = planner.measure_view();
  if (size.media_bytes <= size.text_bytes) {
    const std::size_t tokens = planner.count_tokens();
    const std::size_t query_tokens = estimate_tokens(state.messages[state.query_index]);
    planner.reduce_tokens({tokens * 7 / 8, tokens / 2}, !is_dominant(query_tokens, query_tokens + tokens));
    if (auto plan = planner.get_plan()) return plan;
  }
  planner.omit_old_media({.target = size.media_bytes / 2});
  return planner.get_plan();
}

}  // namespace libagent::detail
