#pragma once

#include <libagent/core/context.hpp>
#include <libagent/core/event.hpp>

namespace libagent {

/// A context outside any run, for testing a tool that takes one: fill in `scope` and `available`, pass it to
/// `Tool::invoke`, and read what the tool did.
class StandaloneContext final : public AgentContext {
 public:
  StandaloneContext();

  RunEnvironment& scope;
  ToolRegistry available;         ///< For `call_tool`; `add_tool` adds here.
  std::vector<Message> messages;  ///< The history; `add_message` adds here.
  std::vector<Progress> reports;

  bool approve_all = false;  ///< Lets a tool that needs approval run.

  using AgentContext::progress;
  int step() const override { return 0; }
  std::span<const Message> history() const override { return messages; }
  void progress(std::string text, std::optional<double> fraction) override;
  const ToolRegistry& tools() const override { return available; }
  LLM llm() override { return scope.llm; }
  void add_message(Message message) override { messages.push_back(std::move(message)); }
  void add_tool(Tool tool) override { available.add(std::move(tool)); }

 private:
  explicit StandaloneContext(std::shared_ptr<detail::RunScope> owned_scope);
  bool approves_all() const override { return approve_all; }
  std::function<void()> make_rollback() override;

  std::shared_ptr<detail::RunScope> owned_scope_;
};

}  // namespace libagent
