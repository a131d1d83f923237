#include "mcp/client/catalog.hpp"

#include "mcp/client/remote_tool.hpp"

#include <libagent/core/text.hpp>

#include <set>

namespace libagent::mcp {
namespace {

bool is_wanted(const MCPClientOptions& options, const json::value& entry) {
  const std::string_view name = JsonView(entry)["name"].text();
  const auto names_it = [&](const auto& names) { return std::ranges::find(names, name) != names.end(); };
  if (names_it(options.removed_tools) || (options.only_tools && !names_it(*options.only_tools))) return false;
  return !options.filter || options.filter(entry.get_object());
}

}  // namespace

asio::awaitable<std::shared_ptr<const ToolRegistry>> Catalog::current_tools() {
  const auto current = co_await listing();
  co_return std::shared_ptr<const ToolRegistry>(current, &current->tools);
}

asio::awaitable<std::shared_ptr<const Catalog::Listing>> Catalog::listing() {
  if (auto current = fresh()) co_return current;
  co_return co_await listing_flight_.run(refresh());
}

std::shared_ptr<const Catalog::Listing> Catalog::latest() {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

std::shared_ptr<const Catalog::Listing> Catalog::fresh() {
  auto known = latest();
  const auto link = known ? known->link.lock() : nullptr;
  const bool holds = link && link->usable() && link->changes() == known->changes && get_current_time() < known->expiry;
  return holds ? known : nullptr;
}

asio::awaitable<std::shared_ptr<const Catalog::Listing>> Catalog::refresh() {
  if (auto current = fresh()) co_return current;
  for (bool may_retry = true;; may_retry = false) {
    const auto link = co_await session_->connect();
    const auto made = std::make_shared<Listing>();
    made->link = link;
    made->changes = link->changes();
    co_await link->watch();
    try {
      co_await read_pages(*link, *made);
    } catch (const NotDelivered&) {
      if (may_retry) continue;
      throw;
    } catch (const MCPError&) {
      // A server that declared no tools need not know the method.
      if (link->has_tools) throw;
    }
    const MCPClientOptions& options = session_->settings().options;
    for (const auto& name : options.only_tools.value_or(std::vector<std::string>())) {
      if (!made->mirrored.contains(name))
        made->problems.push_back(name + ": the server has no usable tool of that name");
    }
    const std::scoped_lock lock(mutex_);
    co_return latest_ = made;
  }
}

asio::awaitable<void> Catalog::read_pages(Link& link, Listing& listing) const {
  const ClientSettings& settings = session_->settings();
  Outgoing outgoing{.method = "tools/list", .timeout = settings.options.connect_timeout};
  std::set<std::string> asked;
  for (std::size_t count = 0, bytes = 0; asked.insert(outgoing.members).second;) {
    outgoing.last_moment = deadline_after(settings.options.max_call_time);
    const json::value result = co_await link.request(outgoing);
    const JsonView page(result);
    count += std::max<std::size_t>(page["tools"].items().size(), 1);
    if (count > settings.options.max_tools) {
      throw settings.failure(ErrorCode::limit_exceeded,
                             "went past max_tools = " + std::to_string(settings.options.max_tools));
    }
    bytes += json_text(result).size();
    if (bytes > settings.options.max_listing_bytes) {
      throw settings.failure(ErrorCode::limit_exceeded,
                             "went past max_listing_bytes = " + std::to_string(settings.options.max_listing_bytes));
    }
    for (const auto& entry : page["tools"].items()) add(entry, listing);
    // Many servers say 0 without meaning that every run should list again.
    if (const auto ttl = page["ttlMs"].count(); ttl > 0) listing.expiry = deadline_after(Duration(ttl));
    if (!page["nextCursor"].is_string()) break;
    outgoing.members = R"("cursor":)" + json_text(*page["nextCursor"]);
  }
}

void Catalog::add(const json::value& entry, Listing& listing) const {
  const MCPClientOptions& options = session_->settings().options;
  const std::string name{JsonView{entry}["name"].text()};
  std::optional<Tool> tool;
  try {
    const auto remote = std::make_shared<RemoteTool>(session_, entry);
    if (!listing.mirrored.emplace(name, remote->mirrored()).second) {
      throw Error(ErrorCode::invalid_config, "it is listed twice");
    }
    if (is_wanted(options, entry)) tool.emplace(remote);
  } catch (const Error& error) {
    listing.problems.push_back(std::string(utf8_prefix(name, 128)) + ": " + error.what());
  }
  if (tool) listing.tools.add(options.wrap ? options.wrap(*tool) : *tool);
}

}  // namespace libagent::mcp
