#pragma once

#include "mcp/client/session.hpp"

namespace libagent::mcp {

/// One entry of a server's list, as an ordinary tool.
class RemoteTool final : public BaseTool {
 public:
  /// Throws `Error` with `invalid_config` for an entry that cannot be used.
  RemoteTool(std::shared_ptr<Session> session, JsonView listed);

  std::string name() const override { return session_->settings().options.prefix + remote_name_; }
  std::string description() const override { return description_; }
  json::object args_schema() const override { return schema_; }
  SchemaLimits schema_limits() const override { return {.max_schema_size = 50'000, .max_work = 500'000}; }
  asio::awaitable<ToolOutput> run(json::object arguments, AgentContext& context) override;

  const std::vector<MirroredParam>& mirrored() const { return mirrored_; }

 private:
  std::shared_ptr<Session> session_;
  std::string remote_name_;
  std::string description_;
  json::object schema_;
  std::optional<Schema> output_schema_;
  std::vector<MirroredParam> mirrored_;
};

}  // namespace libagent::mcp
