#include "cli/agent_options.hpp"

namespace libagent::cli {

AgentOptions::AgentOptions(CLI::App& command)
    : model(command, RetryPolicy().max_retries), mcp(command), store(command), tools_(command) {
  command.get_option("--model")->description("provider:model. Without it, a scripted server plays the model");
  command.add_flag("--react", react_, "Use ReAct text instead of native tool calls");
  command.add_option("--max-steps", config.max_steps, "The most model turns")->capture_default_str();
  command.add_flag_callback(
      "--require-tool", [this] { config.settings.tool_choice = ToolChoice::required(); },
      "Make the model start with a tool call");
}

void AgentOptions::prepare() {
  config.llm = model.llm();
  mcp.prepare(model.offers_http2());
  config.memory = store.open();
  config.tools = tools_.tools(config.memory != nullptr);
  config.system_prompt = model.system_prompt();
}

boost::asio::awaitable<void> AgentOptions::connect() { config.tools = co_await mcp.tools_beside(config.tools); }

}  // namespace libagent::cli
