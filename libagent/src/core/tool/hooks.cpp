#include "support/llm/hook_chain.hpp"
#include "support/llm/tool_prompt.hpp"
#include "support/llm/usage_meter.hpp"

#include <libagent/core/text.hpp>

#include <algorithm>
#include <set>

namespace libagent {
namespace {

template <class HookType>
bool contains_hook(const std::vector<HookType>& hooks, const void* identity) {
  return std::ranges::count(hooks, identity, &HookType::get_identity) > 0;
}

template <class HookType>
void append_hook(std::vector<HookType>& hooks, const HookType& hook) {
  if (hook && !contains_hook(hooks, hook.get_identity())) hooks.push_back(hook);
}

// Tells the wrappers below which hooks are applied above them.
class HookedCallObserver final : public ForwardingObserver {
 public:
  HookedCallObserver(ReplyObserver& next, const HookChain& hooks) : ForwardingObserver(next), hooks_(hooks) {}

  bool is_applied_by_caller(const void* identity) const override {
    return contains_hook(hooks_.before_model, identity) || contains_hook(hooks_.after_model, identity) ||
           ForwardingObserver::is_applied_by_caller(identity);
  }

 private:
  const HookChain& hooks_;
};

// Withholds the deltas of a reply until `after_model` has returned, and then forwards the reply as the hook left it.
class WithholdingObserver final : public UsageMeter {
 public:
  WithholdingObserver(ReplyObserver& next, const Request& request) : UsageMeter(next, request), next_(next) {}

  void on_text(std::string_view delta) override {
    has_text_ = true;
    count_output(delta);
  }
  void on_restart() override { has_text_ = false; }
  void on_reasoning(std::string_view delta) override { count_output(delta); }
  void on_thought(std::string_view thought) override { count_output(thought); }
  bool congested() override { return false; }

  void release(const Reply& reply) {
    if (const auto reasoning = to_valid_utf8(reply.reasoning()); !reasoning.empty()) next_.on_reasoning(reasoning);
    // Text that was not streamed, and is no answer, is a thought or an unusable reply: the agent deals with those.
    if (!has_text_ && (!reply.tool_calls().empty() || !reply.correction.empty())) return;
    if (const auto text = to_valid_utf8(reply.text()); !text.empty()) next_.on_text(text);
  }

 private:
  ReplyObserver& next_;
  bool has_text_ = false;
};

std::vector<std::string> get_withheld_tools(const ToolSpecs& original, const Request& sent) {
  const bool offers_tools = sent.settings.tool_choice.mode != ToolChoice::Mode::none;
  if (offers_tools && sent.tools.all().data() == original.all().data()) return {};
  std::set<std::string_view> offered_names;
  for (const ToolSpec& tool : sent.tools.all()) offered_names.insert(tool.name);
  std::vector<std::string> withheld_names;
  for (const ToolSpec& tool : original.all()) {
    if (!offers_tools || !offered_names.contains(tool.name)) withheld_names.push_back(tool.name);
  }
  return withheld_names;
}

class HookedLLM final : public LLMWrapper {
 public:
  HookedLLM(LLM inner, SharedHookChain hooks) : LLMWrapper(std::move(inner)), hooks_(std::move(hooks)) {}

  asio::awaitable<Reply> complete(const Request& request, ReplyObserver& observer) override {
    Request sent = request;
    const std::optional<ToolPrompt> prompt = extract_tool_prompt(sent);
    for (const auto& hook : hooks_->before_model) {
      if (observer.is_applied_by_caller(hook.get_identity())) continue;
      co_await translate_veto(hook(sent), "the request");
      check_calls_are_answered(sent.messages);
    }
    const auto withheld_tools = get_withheld_tools(prompt ? prompt->tools : request.tools, sent);
    if (prompt) prompt->embed_tools(sent);
    HookedCallObserver hooked(observer, *hooks_);
    auto call = hooks_->after_model.empty() ? inner().complete(sent, hooked) : check_reply(sent, hooked, observer);
    Reply reply = co_await std::move(call);
    reply.withheld_tools.insert(reply.withheld_tools.end(), withheld_tools.begin(), withheld_tools.end());
    co_return reply;
  }

 private:
  asio::awaitable<Reply> check_reply(const Request& request, ReplyObserver& observer, const ReplyObserver& caller) {
    WithholdingObserver withheld(observer, request);
    std::optional<Usage> usage;
    try {
      Reply reply = co_await inner().complete(request, withheld);
      usage = reply.usage ? *reply.usage : estimate_usage(request, reply);
      // A hook that replaces the reply must not change what was offered or what was used.
      auto withheld_tools = reply.withheld_tools;
      const auto reported_usage = reply.usage;
      for (const auto& hook : hooks_->after_model) {
        if (caller.is_applied_by_caller(hook.get_identity())) continue;
        co_await translate_veto(hook(request, reply), "the model's reply");
      }
      reply.withheld_tools = std::move(withheld_tools);
      if (!reply.usage) reply.usage = reported_usage;
      withheld.release(reply);
      co_return reply;
    } catch (...) {
      usage ? withheld.on_discarded(*usage) : withheld.report_failed_attempt();
      throw;
    }
  }

  static asio::awaitable<void> translate_veto(asio::awaitable<void> hook, std::string_view subject) {
    try {
      co_await std::move(hook);
    } catch (const Veto& veto) {
      throw Error(ErrorCode::vetoed, "a hook vetoed " + std::string(subject) + ": " + veto.what());
    }
  }

  SharedHookChain hooks_;
};

}  // namespace

SharedHookChain detail::extend_hook_chain(const SharedHookChain& outer, const Hooks& hooks) {
  if (!hooks.before_model && !hooks.after_model && !hooks.before_tool && !hooks.after_tool) return outer;
  auto chain = outer ? std::make_shared<HookChain>(*outer) : std::make_shared<HookChain>();
  append_hook(chain->before_model, hooks.before_model);
  append_hook(chain->after_model, hooks.after_model);
  append_hook(chain->before_tool, hooks.before_tool);
  append_hook(chain->after_tool, hooks.after_tool);
  return chain;
}

LLM detail::with_hook_chain(const LLM& llm, SharedHookChain hooks) {
  if (!hooks || !hooks->has_model_hooks()) return llm;
  return std::make_shared<HookedLLM>(llm, std::move(hooks));
}

LLM with_hooks(const LLM& llm, Hooks hooks) { return with_hook_chain(llm, extend_hook_chain(nullptr, hooks)); }

}  // namespace libagent
