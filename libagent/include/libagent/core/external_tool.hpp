#pragma once

#include <libagent/core/async.hpp>
#include <libagent/core/tool.hpp>

namespace libagent {

/// A tool without a handler. Its call pauses the run until a result is submitted, as by a browser or a webhook: see
/// `Runs::submit_tool_result`. After `timeout`, the call fails with a `ToolTimeout`.
Tool make_external_tool(std::string name, std::string description, boost::json::object schema,
                        std::optional<Duration> timeout = std::nullopt);

}  // namespace libagent
