#pragma once

#include "mcp/server/service.hpp"
#include "support/tool/invocation.hpp"

namespace libagent::mcp {

std::optional<MCPLogLevel> log_level_named(std::string_view name);

/// One `tools/call`, which is also its tool's context: a run of its own, one call long.
class ServedCall final : public AgentContext, public MCPCaller {
 public:
  ServedCall(const MCPServerOptions& options, const ToolRegistry& tools, Inquiry& inquiry);

  /// Appends the members of the result.
  asio::awaitable<void> perform(const Tool& tool, std::string& out);
  bool needs_input() const { return !input_request_.empty(); }

  using AgentContext::progress;
  int step() const override { return 0; }
  std::span<const Message> history() const override { return {}; }
  void progress(std::string text, std::optional<double> fraction) override;
  const ToolRegistry& tools() const override { return tools_; }
  LLM llm() override { return options_.llm; }
  void add_message(Message message) override;
  void add_tool(Tool tool) override;

  void log(MCPLogLevel level, std::string text) override;
  asio::awaitable<json::object> elicit(json::object params) override;
  asio::awaitable<json::object> sample(json::object params) override;

 private:
  asio::awaitable<json::object> ask(std::string_view method, std::string_view capability, bool declared,
                                    json::object params);
  json::object answer_or_stop(std::string_view method, json::object params);
  void append_output(std::string& out, ToolOutput output) const;
  void append_failure(std::string& out, const Tool& tool, const std::exception_ptr& error) const;

  const MCPServerOptions& options_;
  const ToolRegistry& tools_;
  Inquiry& inquiry_;
  RunScope run_;
  double progress_ = -1;
  json::array answers_;  // What a stateless client has answered so far, in the order of asking.
  json::object input_request_;
  std::exception_ptr refusal_;  // Is the response, whatever the tool does with it.
};

}  // namespace libagent::mcp
