#include "mcp/client/negotiation.hpp"

#include "mcp/client/transport/background.hpp"

#include <libagent/core/text.hpp>

namespace libagent::mcp {
namespace {

bool lists_version(JsonView versions, std::string_view wanted) {
  return std::ranges::any_of(versions.items(), [&](JsonView version) { return version.text() == wanted; });
}

void note_capabilities(Link& link, JsonView result) {
  const JsonView tools = result["capabilities"]["tools"];
  link.has_tools = static_cast<bool>(tools);
  link.announces_changes = tools["listChanged"].is_true();
}

bool suggests_sse(const Error& error) {
  const int status = error.details().status;
  return status == 400 || status == 404 || status == 405;
}

}  // namespace

std::shared_ptr<Link> Negotiator::interrupt() {
  const std::scoped_lock lock(mutex_);
  interrupted_ = true;
  return latest_.lock();
}

std::shared_ptr<Link> Negotiator::start(MCPTransport transport) {
  const std::scoped_lock lock(mutex_);
  if (interrupted_) throw settings_->failure(ErrorCode::connection, "was disconnected by the client");
  auto* make = transport == MCPTransport::sse ? make_sse_link : make_streamable_link;
  if (transport == MCPTransport::stdio) make = make_stdio_link;
  auto link = make(settings_);
  latest_ = link;
  if (!settings_->options.executor) close_at_exit(link, *settings_);
  // The link's own work holds the inner pointer, so only its users count here.
  return {link.get(), [link](Link*) mutable { std::exchange(link, nullptr)->close(); }};
}

asio::awaitable<std::shared_ptr<Link>> Negotiator::connect() {
  {
    const std::scoped_lock lock(mutex_);
    interrupted_ = false;
  }
  std::exception_ptr first_failure;
  try {
    if (settings_->transport != MCPTransport::sse) co_return co_await connect_directly();
  } catch (const Error& error) {
    needs_handshake_ = false;
    const bool free_to_choose =
        settings_->transport == MCPTransport::automatic && settings_->options.protocol != MCPProtocol::stateless;
    if (!free_to_choose || !suggests_sse(error)) throw;
    first_failure = std::current_exception();
  }
  auto link = start(MCPTransport::sse);
  try {
    co_await link->open();
  } catch (const Error& error) {
    if (first_failure && suggests_sse(error)) std::rethrow_exception(first_failure);
    throw;
  }
  co_await initialize(*link);
  co_return link;
}

asio::awaitable<std::shared_ptr<Link>> Negotiator::connect_directly() {
  const MCPClientOptions& options = settings_->options;
  auto link = start(settings_->transport);
  if (options.protocol == MCPProtocol::stateless) {
    const bool stateless = co_await discover(*link, options.connect_timeout);
    if (stateless) co_return link;
    throw settings_->failure(ErrorCode::protocol, "does not speak " + std::string(stateless_version));
  }
  Probe outcome = Probe::refused;
  if (options.protocol == MCPProtocol::automatic && !needs_handshake_) {
    outcome = co_await probe(*link);
    if (outcome == Probe::stateless) co_return link;
    // Some servers exit when the first message is not `initialize`.
    if (!link->usable()) link = start(settings_->transport);
  }
  std::exception_ptr refusal;
  try {
    co_await initialize(*link);
    needs_handshake_ = true;
    co_return link;
  } catch (const Error& error) {
    if (outcome != Probe::silent || error.code() == ErrorCode::timeout) throw;
    refusal = std::current_exception();
  }
  // The child was only slow to start: the probe has now ended it, or it is stateless after all.
  if (!link->usable()) {
    needs_handshake_ = true;
    co_return co_await connect_directly();
  }
  const bool stateless = co_await discover(*link, options.connect_timeout);
  if (!stateless) std::rethrow_exception(refusal);
  co_return link;
}

asio::awaitable<Negotiator::Probe> Negotiator::probe(Link& link) const {
  const bool child = settings_->transport == MCPTransport::stdio;
  Duration timeout = settings_->options.connect_timeout;
  if (child) timeout = std::min<Duration>(timeout, std::chrono::seconds(2));
  try {
    const bool stateless = co_await discover(link, timeout);
    co_return stateless ? Probe::stateless : Probe::refused;
  } catch (const MCPError&) {
    co_return Probe::refused;
  } catch (const Error& error) {
    if (child) co_return error.code() == ErrorCode::timeout ? Probe::silent : Probe::refused;
    const bool answered = error.details().status != 0 || error.code() == ErrorCode::protocol;
    if (!answered || error.code() == ErrorCode::auth || error.code() == ErrorCode::rate_limit) throw;
    co_return Probe::refused;
  }
}

asio::awaitable<bool> Negotiator::discover(Link& link, Duration timeout) const {
  link.speak(&stateless_version);
  const Outgoing outgoing{.method = "server/discover", .timeout = timeout};
  for (bool may_retry = true;; may_retry = false) {
    try {
      const json::value result = co_await link.request(outgoing);
      note_capabilities(link, result);
      co_return lists_version(JsonView(result)["supportedVersions"], stateless_version);
    } catch (const MCPError& error) {
      const bool invited = error.rpc_code() == rpc_code::unsupported_version &&
                           lists_version(JsonView(error.data())["supported"], stateless_version);
      if (!invited || !may_retry) throw;
    }
  }
}

asio::awaitable<void> Negotiator::initialize(Link& link) const {
  link.speak(nullptr);
  Outgoing outgoing{.method = "initialize", .timeout = settings_->options.connect_timeout};
  outgoing.members = R"("protocolVersion":")" + std::string(handshake_versions.front()) + R"(","capabilities":)" +
                     json_text(settings_->capabilities) + R"(,"clientInfo":)" + json_text(settings_->identity);
  const json::value result = co_await link.request(outgoing);
  const std::string_view offered = JsonView(result)["protocolVersion"].text();
  const std::string_view* const version = find_handshake_version(offered);
  if (version == nullptr) {
    throw settings_->failure(ErrorCode::protocol,
                             "speaks the unknown protocol version '" + std::string(utf8_prefix(offered, 64)) + "'");
  }
  link.speak(version);
  note_capabilities(link, result);
  co_await link.tell(notification_text("notifications/initialized", "{}"));
}

}  // namespace libagent::mcp
