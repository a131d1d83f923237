#include "net/client/dial/resolver.hpp"

#include "net/client/route.hpp"
#include "support/async/on_exit.hpp"
#include "support/async/semaphore.hpp"

#include <libagent/core/error.hpp>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>
#include <netdb.h>
#include <thread>

namespace libagent::detail {

using asio::ip::tcp;

namespace {

constexpr auto address_cache_time = std::chrono::seconds(30);

// The thread inherits a mask that blocks every signal, so that it receives none of the host's.
void start_detached_thread(auto function) {
  sigset_t all_signals{};
  sigset_t previous_mask{};
  sigfillset(&all_signals);
  pthread_sigmask(SIG_SETMASK, &all_signals, &previous_mask);
  const OnExit restore_mask([&] { pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr); });
  std::thread(std::move(function)).detach();
}

// RFC 8305, section 4.
void interleave_address_families(CachedResolver::Endpoints& endpoints) {
  for (auto previous = endpoints.begin(); previous != endpoints.end(); ++previous) {
    const auto other = std::find_if(previous + 1, endpoints.end(), [&](const tcp::endpoint& endpoint) {
      return endpoint.protocol() != previous->protocol();
    });
    if (other == endpoints.end()) return;
    std::rotate(previous + 1, other, other + 1);
  }
}

}  // namespace

struct CachedResolver::Lookup {
  void run(const std::string& host, std::uint16_t port) {
    addrinfo hints{};
    hints.ai_flags = AI_NUMERICSERV;
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* results = nullptr;
    const std::string service = std::to_string(port);
    errno = 0;
    const int status = ::getaddrinfo(host.c_str(), service.c_str(), &hints, &results);
    if (status != 0 && errno != EMFILE) error = ::gai_strerror(status);
    for (const addrinfo* result = results; result != nullptr; result = result->ai_next) {
      tcp::endpoint& endpoint = endpoints.emplace_back();
      std::memcpy(endpoint.data(), result->ai_addr, std::min<std::size_t>(result->ai_addrlen, endpoint.capacity()));
    }
    if (results != nullptr) ::freeaddrinfo(results);
    expiry = status == 0 ? get_current_time() + address_cache_time : get_current_time();
    finished.release();
  }

  AsyncSemaphore finished{0};  // Gets one permit at the end, which each waiter passes on.
  std::atomic<Clock::time_point> expiry = Clock::time_point::max();
  std::string error;
  Endpoints endpoints;
};

std::shared_ptr<CachedResolver::Lookup> CachedResolver::get_or_start_lookup(const std::string& host,
                                                                            std::uint16_t port) {
  const std::scoped_lock lock(mutex_);
  if (lookup_ && get_current_time() < lookup_->expiry.load()) return lookup_;
  const auto lookup = std::make_shared<Lookup>();
  try {
    start_detached_thread([lookup, host, port] { lookup->run(host, port); });
  } catch (const std::system_error& error) {
    throw Error(ErrorCode::connection, "cannot start a thread to resolve " + host + ": " + error.what(),
                {.retryable = true});
  }
  return lookup_ = lookup;
}

asio::awaitable<CachedResolver::Endpoints> CachedResolver::resolve(const Url& url) {
  std::string host = strip_trailing_dot(url.host);
  boost::system::error_code not_an_address;
  const auto address = asio::ip::make_address(host, not_an_address);
  if (!not_an_address) co_return Endpoints(1, tcp::endpoint(address, url.port));
  // A trailing dot turns off the DNS search list, but the hosts file has no entry for "localhost.".
  if (host != "localhost") host = url.host;

  const auto lookup = get_or_start_lookup(host, url.port);
  co_await lookup->finished.acquire();
  if (!lookup->error.empty())
    throw Error(ErrorCode::connection, "cannot resolve " + url.host + ": " + lookup->error, {.retryable = true});
  co_return order_endpoints(lookup->endpoints);
}

CachedResolver::Endpoints CachedResolver::order_endpoints(Endpoints endpoints) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(failed_, [&](const tcp::endpoint& failed) { return std::ranges::count(endpoints, failed) == 0; });
  for (const tcp::endpoint& failed : failed_) std::erase(endpoints, failed);
  if (const auto preferred = std::ranges::find(endpoints, preferred_); preferred != endpoints.end())
    std::rotate(endpoints.begin(), preferred, preferred + 1);
  interleave_address_families(endpoints);
  endpoints.insert(endpoints.end(), failed_.begin(), failed_.end());
  return endpoints;
}

void CachedResolver::record_success(const tcp::endpoint& endpoint) {
  const std::scoped_lock lock(mutex_);
  std::erase(failed_, endpoint);
  preferred_ = endpoint;
}

void CachedResolver::record_failure(const tcp::endpoint& endpoint) {
  const std::scoped_lock lock(mutex_);
  std::erase(failed_, endpoint);
  failed_.push_back(endpoint);
}

void CachedResolver::clear_cache() {
  const std::scoped_lock lock(mutex_);
  if (lookup_ && lookup_->expiry.load() != Clock::time_point::max()) lookup_.reset();
}

}  // namespace libagent::detail
