#include "peer.hpp"

#include <boost/asio/deferred.hpp>
#include <boost/asio/experimental/parallel_group.hpp>

namespace libagent::peer {
namespace {

asio::awaitable<void> echo_until(const MCPClient& client, Clock::time_point end, double& calls) {
  for (; Clock::now() < end; ++calls) {
    json::object arguments;
    arguments["text"] = "hello";
    const MCPResult result = co_await client.call_tool("echo", std::move(arguments));
    if (text_of(result.content) != "hello") throw std::runtime_error("the echo was wrong");
  }
}

asio::awaitable<double> load(const MCPClient& client, std::size_t workers, Duration time) {
  const auto executor = co_await asio::this_coro::executor;
  const auto end = deadline_after(time);
  double calls = 0;
  std::vector<decltype(asio::co_spawn(executor, echo_until(client, end, calls), asio::deferred))> loops;
  while (loops.size() < workers)
    loops.push_back(asio::co_spawn(executor, echo_until(client, end, calls), asio::deferred));
  auto group = asio::experimental::make_parallel_group(std::move(loops));
  const auto [order, errors] = co_await group.async_wait(asio::experimental::wait_for_all(), asio::use_awaitable);
  for (const auto& error : errors) {
    if (error) std::rethrow_exception(error);
  }
  co_return calls;
}

asio::awaitable<double> server_cpu(const MCPClient& client) {
  const MCPResult result = co_await client.call_tool("cpu", json::object());
  co_return std::stod(text_of(result.content));
}

}  // namespace

asio::awaitable<void> drive(Words words, bool on_own_executor) {
  MCPClientOptions options{.protocol = words[0] == "handshake" ? MCPProtocol::handshake : MCPProtocol::stateless};
  if (on_own_executor) options.executor = co_await asio::this_coro::executor;
  const MCPClient client(endpoint_of(words.subspan(3)), options);
  const std::size_t workers = std::stoul(words[1]);
  const Duration time(std::stol(words[2]));
  co_await load(client, workers, time);

  const double server_before = co_await server_cpu(client);
  const std::int64_t own_before = cpu_microseconds();
  const auto began = Clock::now();
  const double calls = co_await load(client, workers, time);
  json::object figures{{"rate", calls / std::chrono::duration<double>(Clock::now() - began).count()},
                       {"client", static_cast<double>(cpu_microseconds() - own_before) / calls}};
  const double server_after = co_await server_cpu(client);
  figures["server"] = (server_after - server_before) / calls;
  std::cout << json_text(figures) << '\n';
  co_await client.close();
}

}  // namespace libagent::peer
