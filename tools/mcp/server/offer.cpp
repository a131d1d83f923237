#include "mcp/server/offer.hpp"

namespace libagent::mcp {

Offer::Offer(ToolRegistry registry) : tools(std::move(registry)) {
  json::array entries;
  for (const Tool& tool : tools) {
    json::object entry{{"name", tool.name()}, {"description", tool.description()}};
    entry["inputSchema"] = tool.args_schema();
    if (tool.base().idempotent()) entry["annotations"].emplace_object()["idempotentHint"] = true;
    entries.emplace_back(std::move(entry));
    try {
      if (auto params = mirrored_params(tool.args_schema()); !params.empty()) mirrored[tool.name()] = std::move(params);
    } catch (const Error& error) {
      throw Error(error.code(), "the tool '" + tool.name() + "': " + error.what());
    }
  }
  listing = R"("tools":)" + json_text(entries);
}

}  // namespace libagent::mcp
