#pragma once

#include "mcp/wire/rpc.hpp"

#include <libagent/core/message.hpp>

namespace libagent::mcp {

/// Appends the JSON array of MCP content blocks. Text must be valid UTF-8.
void append_content(std::string& out, const Content& content);

/// A block that cannot be read becomes a note that says so.
Content read_content(JsonView blocks);

bool holds_text(const Media& media);

}  // namespace libagent::mcp
