#include "net/client/dial/resolver.hpp"
#include "support/reserved_port.hpp"
#include "unit/net/http_support.hpp"

#include <dlfcn.h>
#include <future>
#include <netdb.h>

namespace libagent::testing {
namespace {

using asio::ip::tcp;

// What `getaddrinfo` returns for the names under example.test. Only loopback addresses are used.
struct FakeDns {
  static FakeDns& get_instance() {
    static auto* const instance = new FakeDns();  // Abandoned lookups may outlive the test.
    return *instance;
  }

  void set_record(const std::string& name, std::vector<tcp::endpoint> endpoints, std::shared_future<void> gate = {}) {
    const std::scoped_lock lock(mutex);
    records[name] = {std::move(endpoints), std::move(gate)};
  }

  std::vector<tcp::endpoint> look_up(const std::string& name) {
    std::unique_lock lock(mutex);
    const auto [endpoints, gate] = records[name];
    lock.unlock();
    if (gate.valid()) gate.wait();
    return endpoints;
  }

  std::mutex mutex;
  std::map<std::string, std::pair<std::vector<tcp::endpoint>, std::shared_future<void>>> records;
};

tcp::endpoint make_loopback_endpoint(int port) {
  return {asio::ip::address_v4::loopback(), static_cast<std::uint16_t>(port)};
}

HttpClient make_named_client(const std::string& name, const ScriptedServer& server, Timeouts timeouts = {}) {
  return {Url::parse("https://" + name, "url"), {.ca_file = server.ca_file(), .proxy = "", .timeouts = timeouts}};
}

// Its accept queue is full, so the kernel drops further SYN packets.
struct UnresponsiveListener {
  UnresponsiveListener() {
    acceptor.bind(make_loopback_endpoint(0));
    acceptor.listen(0);
    queued_socket.connect(acceptor.local_endpoint());
  }

  asio::io_context io;
  tcp::acceptor acceptor{io, tcp::v4()};
  tcp::socket queued_socket{io};
};

}  // namespace
}  // namespace libagent::testing

// Replaces the C library's function in this program.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* hints, addrinfo** results) {
  const auto real_getaddrinfo = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
  if (name == nullptr || std::string_view(name).find(".example.test") == std::string_view::npos)
    return real_getaddrinfo(name, service, hints, results);
  const auto endpoints = libagent::testing::FakeDns::get_instance().look_up(name);
  for (const auto& endpoint : endpoints) {
    real_getaddrinfo(endpoint.address().to_string().c_str(), std::to_string(endpoint.port()).c_str(), hints, results);
    if (*results != nullptr) results = &(*results)->ai_next;
  }
  return endpoints.empty() ? EAI_NONAME : 0;
}

namespace libagent::testing {

TEST(Lookup, ABlockedLookupDelaysNeitherAnotherHostNorATimeoutNorTheContext) {
  const ScriptedServer server({{.body = "a"}});
  std::promise<void> gate;
  FakeDns::get_instance().set_record("slow.example.test", {}, gate.get_future().share());
  FakeDns::get_instance().set_record("fast.example.test.", {make_loopback_endpoint(server.port())});
  const HttpClient slow_client = make_named_client("slow.example.test", server, {.connect = 20ms});
  const HttpClient fast_client = make_named_client("fast.example.test.", server);
  const auto scenario = [&]() -> asio::awaitable<std::string> {
    const std::string slow_outcome = co_await get_each(slow_client, 1);
    const std::string fast_outcome = co_await get_each(fast_client, 1);
    co_return slow_outcome + fast_outcome;
  };
  EXPECT_EQ(wait(scenario()), "<timeout>a");
  gate.set_value();
}

TEST(Lookup, AnUnknownNameIsARetryableConnectionError) {
  const auto error =
      failure_of<Error>(get(HttpClient(Url::parse("http://unknown.example.test", "url"), {.proxy = ""})));
  EXPECT_EQ(error.code(), ErrorCode::connection);
  EXPECT_THAT(error.what(), HasSubstr("cannot resolve unknown.example.test"));
  EXPECT_TRUE(error.details().retryable);
}

TEST(HappyEyeballs, TheNextAddressIsTriedAfterTheAttemptDelayAndIsThenPreferred) {
  const ScriptedServer server({{.headers = {{"Connection", "close"}}, .body = "a"}});
  const UnresponsiveListener unresponsive;
  const ReservedPort refusing;
  FakeDns::get_instance().set_record("race.example.test", {unresponsive.acceptor.local_endpoint(),
                                                           make_loopback_endpoint(std::stoi(refusing.number())),
                                                           make_loopback_endpoint(server.port())});
  // Without a connect timeout, only a concurrent attempt can reach the server. Under the manual clock, no delay ends.
  const HttpClient client = make_named_client("race.example.test", server, {.connect = Duration::max()});
  const auto scenario = [&]() -> asio::awaitable<std::string> {
    const std::string first_outcome = co_await get_each(client, 1);
    const ManualClock clock;
    const std::string second_outcome = co_await get_each(client, 1);
    co_return first_outcome + second_outcome;
  };
  EXPECT_EQ(wait(scenario()), "aa");
}

TEST(HappyEyeballs, AnAddressThatFailsTlsIsTriedLast) {
  const ScriptedServer untrusted({{.body = "b"}});
  const ScriptedServer server({{.headers = {{"Connection", "close"}}, .body = "a"}});
  FakeDns::get_instance().set_record("mixed.example.test",
                                     {make_loopback_endpoint(untrusted.port()), make_loopback_endpoint(server.port())});
  const ManualClock clock;
  EXPECT_EQ(wait(get_each(make_named_client("mixed.example.test", server), 3)), "<tls>aa");
  EXPECT_EQ(untrusted.connections(), 1U);
}

TEST(HappyEyeballs, AddressFamiliesAlternate) {
  const auto v6 = [](std::uint16_t port) { return tcp::endpoint(asio::ip::address_v6::loopback(), port); };
  const auto v4 = make_loopback_endpoint;
  FakeDns::get_instance().set_record("dual.example.test", {v6(1), v6(2), v6(3), v4(4), v4(5)});
  detail::CachedResolver resolver;
  const Url url = Url::parse("https://dual.example.test", "url");
  EXPECT_THAT(wait(resolver.resolve(url)), ElementsAre(v6(1), v4(4), v6(2), v4(5), v6(3)));
  resolver.record_success(v4(5));
  resolver.record_failure(v6(1));
  EXPECT_THAT(wait(resolver.resolve(url)), ElementsAre(v4(5), v6(2), v4(4), v6(3), v6(1)));
}

}  // namespace libagent::testing
