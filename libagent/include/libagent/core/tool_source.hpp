#pragma once

#include <libagent/core/registry.hpp>

#include <memory>

namespace libagent {

/// Tools that are known only at run time, such as a remote server's. An agent asks as each run starts, perhaps on
/// several threads at once, and the run keeps what it was given.
class ToolSource {
 public:
  ToolSource() = default;
  ToolSource(const ToolSource&) = delete;
  ToolSource& operator=(const ToolSource&) = delete;
  virtual ~ToolSource() = default;

  /// Return the same pointer while nothing has changed, so that the agent need not encode the schemas again. What
  /// this throws fails the run.
  virtual boost::asio::awaitable<std::shared_ptr<const ToolRegistry>> current_tools() = 0;
};

}  // namespace libagent
