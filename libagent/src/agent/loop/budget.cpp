#include "agent/loop/budget.hpp"

#include "support/llm/usage_meter.hpp"

namespace libagent::detail {
namespace {

void stop_at_limit(Run& run, const std::string& limit_name, const json::value& limit) {
  run.cancellation.stop({ErrorCode::limit_exceeded, "the run reached " + limit_name + " = " + json_text(limit)});
}

// A request always costs something, so none is made once a limit is exactly reached.
void check_spending(Run& run, bool before_request) {
  const auto check_limit = [&](const char* name, auto used, const auto& limit) {
    if (limit && (before_request ? used >= *limit : used > *limit)) stop_at_limit(run, name, *limit);
  };
  check_limit("max_total_tokens", run.get_state().usage.total_tokens(), run.get_config().limits.max_total_tokens);
  check_limit("max_cost", run.get_state().cost, run.get_config().limits.max_cost);
}

// Whether `predicate` holds for the config of `run` or of one of its ancestors.
bool has_config(const Run& run, const auto& predicate) {
  return predicate(run.get_config()) || (run.parent != nullptr && has_config(*run.parent, predicate));
}

double calculate_cost(const Price& price, const Usage& usage) {
  const auto get_cost = [](std::int64_t tokens, double per_million) {
    return static_cast<double>(tokens) * per_million / 1e6;
  };
  const auto uncached =
      std::max<std::int64_t>(0, usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens);
  return get_cost(uncached, price.input) + get_cost(usage.output_tokens, price.output) +
         get_cost(usage.cache_read_tokens, price.cache_read.value_or(price.input)) +
         get_cost(usage.cache_write_tokens, price.cache_write.value_or(price.input));
}

std::optional<double> find_cost(const Run& run, const std::string& model, const Usage& usage) {
  const auto& prices = run.get_config().prices;
  if (const auto price = prices.find(model); price != prices.end()) return calculate_cost(price->second, usage);
  return run.parent != nullptr ? find_cost(*run.parent, model, usage) : std::nullopt;
}

void charge_usage(Run& run, const Usage& usage, double cost) {
  run.events.emit(usage);
  for (Run* owner = &run; owner != nullptr; owner = owner->parent) {
    owner->recorder.record(record::UsageCharged{usage, cost});
    check_spending(*owner, false);
  }
}

}  // namespace

void count_request(Run& run) {
  for (Run* owner = &run; owner != nullptr; owner = owner->parent) {
    const auto& limit = owner->get_config().limits.max_requests;
    if (limit && owner->get_state().requests >= *limit) stop_at_limit(*owner, "max_requests", *limit);
    check_spending(*owner, true);
  }
  run.cancellation.throw_if_stopping();
  for (Run* owner = &run; owner != nullptr; owner = owner->parent) owner->recorder.record(record::RequestCounted());
}

void count_tool_call(Run& run, int depth) {
  for (Run* owner = &run; owner != nullptr; owner = owner->parent) {
    const RunLimits& limits = owner->get_config().limits;
    if (owner->get_state().tool_calls >= limits.max_tool_calls)
      stop_at_limit(*owner, "max_tool_calls", limits.max_tool_calls);
    if (depth > limits.max_call_depth) stop_at_limit(*owner, "max_call_depth", limits.max_call_depth);
    if (owner->link) depth += owner->link->call_depth + 1;
  }
  run.cancellation.throw_if_stopping();
  for (Run* owner = &run; owner != nullptr; owner = owner->parent) owner->recorder.record(record::ToolCallCounted());
}

void charge_reply(Run& run, const LLM& llm, const Request& request, const Reply& reply) {
  const bool limits_cost = has_config(run, [](const auto& config) { return config.limits.max_cost.has_value(); });
  const auto limits_tokens = [](const auto& config) { return config.limits.max_total_tokens.has_value(); };
  // Under a limit, missing usage is estimated, so that a server that reports none cannot bypass the limit.
  if (!reply.usage && !limits_cost && !has_config(run, limits_tokens)) return;
  const Usage usage = reply.usage ? *reply.usage : estimate_usage(request, reply);
  std::optional<double> cost;
  if (limits_cost || has_config(run, [](const auto& config) { return !config.prices.empty(); })) {
    const std::string model = reply.origin.empty() ? llm.name() : std::string(reply.model());
    cost = find_cost(run, model, usage);
    if (!cost && limits_cost)
      run.root.cancellation.stop({ErrorCode::invalid_config, "max_cost needs a price for '" + model + "'"});
  }
  charge_usage(run, usage, cost.value_or(0));
  run.cancellation.throw_if_stopping();
}

void charge_discarded_reply(Run& run, const LLM& llm, const Usage& usage) {
  // Behind a fallback the model is unknown, so the highest price applies.
  double max_cost = 0;
  for (const Run* owner = &run; owner != nullptr; owner = owner->parent) {
    for (const auto& [model, price] : owner->get_config().prices)
      max_cost = std::max(max_cost, calculate_cost(price, usage));
  }
  charge_usage(run, usage, find_cost(run, llm.name(), usage).value_or(max_cost));
}

}  // namespace libagent::detail
