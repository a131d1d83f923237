#include "store/postgresql/connector.hpp"

#include "store/postgresql/failure.hpp"
#include "store/postgresql/session.hpp"
#include "support/async/cancellable_task.hpp"

namespace libagent::postgresql {
namespace {

Secret fetch_password(const std::function<Secret()>& get_password) {
  try {
    return get_password();
  } catch (const std::exception& error) {
    throw Failure(Failure::Kind::unreachable, std::string("get_password threw: ") + error.what());
  }
}

asio::awaitable<void> look_up_endpoints(BlockingExecutor executor, const Parameters& host,
                                        std::vector<Parameters>& endpoints) {
  const auto resolve = [host](std::stop_token) { return resolve_host(host); };
  endpoints = co_await executor.run(resolve);
}

Failure make_timeout_failure(const Parameters& endpoint, Duration timeout, const char* server_prefix) {
  const std::string& name = endpoint.at("hostaddr").empty() ? endpoint.at("host") : endpoint.at("hostaddr");
  return {Failure::Kind::unreachable, "cannot connect: " + format_timeout_message(timeout) + " from " + server_prefix +
                                          "'" + name + "', port " + endpoint.at("port")};
}

}  // namespace

struct Connector::Attempt {
  // As in libpq, a rejection such as a bad password is final, and no later host is tried.
  void record_failure(const Failure& failure) {
    const std::string message = password.erase_from(failure.what());
    if (!failure.is_retryable()) throw Failure(failure.get_kind(), message);
    failure_kind = std::max(failure_kind, failure.get_kind());
    failure_text.append(failure_text.empty() ? "" : "; ").append(message);
  }

  HostList host_list;
  Secret password;
  Duration connect_timeout{};
  Duration response_timeout{};
  std::unique_ptr<Connection> connection;
  Failure::Kind failure_kind = Failure::Kind::unreachable;
  std::string failure_text;
};

Connector::Connector(const std::string& url, const PostgresqlStoreOptions& options)
    : address_(std::make_shared<const Address>(url, options.password)),
      get_password_(std::make_shared<const std::function<Secret()>>(options.get_password)),
      connect_timeout_(options.connect_timeout),
      step_executor_(options.executor.threads(), 1),
      lookup_executor_(options.executor.threads(), 2) {}

asio::awaitable<std::unique_ptr<Connection>> Connector::open_connection(Duration response_timeout) {
  Attempt attempt;
  attempt.response_timeout = response_timeout;
  co_await load_settings(attempt);
  move_to_front(attempt.host_list.hosts, last_good_host_);
  for (const Parameters& host : attempt.host_list.hosts) {
    co_await try_host(attempt, host);
    if (attempt.connection) co_return std::move(attempt.connection);
  }
  throw Failure(attempt.failure_kind, attempt.failure_text);
}

asio::awaitable<void> Connector::load_settings(Attempt& attempt) {
  const auto read_hosts = [address = address_](std::stop_token) { return address->read_host_list(); };
  attempt.host_list = co_await step_executor_.run(read_hosts);
  attempt.connect_timeout = attempt.host_list.connect_timeout.value_or(connect_timeout_);
  if (!*get_password_) co_return;
  const auto fetch = [get_password = get_password_](std::stop_token) { return fetch_password(*get_password); };
  attempt.password = co_await step_executor_.run(fetch);
}

asio::awaitable<void> Connector::try_host(Attempt& attempt, const Parameters& host) {
  std::vector<Parameters> endpoints;
  if (needs_name_lookup(host)) {
    try {
      const bool is_resolved = co_await run_with_deadline(deadline_after(attempt.connect_timeout),
                                                          look_up_endpoints(lookup_executor_, host, endpoints));
      if (!is_resolved) throw make_timeout_failure(host, attempt.connect_timeout, "the name server for ");
    } catch (const Failure& failure) {
      attempt.record_failure(failure);
    }
    move_to_front(endpoints, last_good_endpoint_);
  } else {
    endpoints.push_back(host);
  }
  for (const Parameters& endpoint : endpoints) {
    co_await try_endpoint(attempt, endpoint);
    if (!attempt.connection) continue;
    const std::scoped_lock lock(mutex_);
    last_good_host_ = host;
    last_good_endpoint_ = endpoint;
    break;
  }
}

// The session is part of the attempt, because a pooler accepts connections even while its server is down.
asio::awaitable<void> Connector::try_endpoint(Attempt& attempt, const Parameters& endpoint) {
  try {
    const bool is_connected =
        co_await run_with_deadline(deadline_after(attempt.connect_timeout), connect_endpoint(attempt, endpoint));
    if (!is_connected) throw make_timeout_failure(endpoint, attempt.connect_timeout, "");
    has_connected_ = true;
    co_await start_session(*attempt.connection, attempt.response_timeout, attempt.host_list.requires_writable);
  } catch (const Failure& failure) {
    attempt.connection.reset();
    attempt.record_failure(failure);
  }
}

asio::awaitable<void> Connector::connect_endpoint(Attempt& attempt, const Parameters& endpoint) {
  const auto start = [address = address_, endpoint, password = attempt.password](std::stop_token) {
    return address->start_connecting(endpoint, password);
  };
  Handle handle = co_await step_executor_.run(start);
  attempt.connection = std::make_unique<Connection>(std::move(handle));
  co_await attempt.connection->finish_connecting(step_executor_);
}

void Connector::move_to_front(std::vector<Parameters>& candidates, const Parameters& preferred) {
  const std::scoped_lock lock(mutex_);
  std::ranges::rotate(candidates, std::ranges::find(candidates, preferred));
}

}  // namespace libagent::postgresql
