#include "mcp/client/catalog.hpp"
#include "support/json/json_number.hpp"

namespace libagent {
namespace {

// These take the catalog by value, so that a call keeps its client alive.

asio::awaitable<ToolRegistry> tools_in(std::shared_ptr<mcp::Catalog> catalog) {
  const auto listing = co_await catalog->listing();
  co_return listing->tools;
}

asio::awaitable<MCPResult> call_by_name(std::shared_ptr<mcp::Catalog> catalog, std::string name,
                                        boost::json::value arguments) {
  const auto listing = co_await catalog->listing();
  const auto found = listing->mirrored.find(name);
  const std::vector<mcp::MirroredParam> none;
  const auto& mirrored = found != listing->mirrored.end() ? found->second : none;
  MCPResult result = co_await catalog->session().call(name, arguments, mirrored, nullptr);
  resolve_verbatim_numbers(result.structured);
  co_return result;
}

asio::awaitable<void> close_session(std::shared_ptr<mcp::Catalog> catalog) { co_await catalog->session().close(); }

}  // namespace

MCPClient::MCPClient(MCPEndpoint server) : MCPClient(std::move(server), MCPClientOptions()) {}

MCPClient::MCPClient(MCPEndpoint server, MCPClientOptions options)
    : catalog_(std::make_shared<mcp::Catalog>(std::make_shared<mcp::Session>(
          std::make_shared<const mcp::ClientSettings>(std::move(server), std::move(options))))) {}

asio::awaitable<ToolRegistry> MCPClient::tools() const { return tools_in(catalog_); }

std::vector<std::string> MCPClient::problems() const {
  const auto listing = catalog_->latest();
  return listing ? listing->problems : std::vector<std::string>();
}

asio::awaitable<MCPResult> MCPClient::call_tool(std::string name, boost::json::object arguments) const {
  return call_by_name(catalog_, std::move(name), std::move(arguments));
}

std::string MCPClient::protocol_version() const {
  const auto link = catalog_->session().current();
  return link ? std::string(link->version()) : "";
}

asio::awaitable<void> MCPClient::close() const { return close_session(catalog_); }

MCPClient::operator std::shared_ptr<ToolSource>() const { return catalog_; }

}  // namespace libagent
