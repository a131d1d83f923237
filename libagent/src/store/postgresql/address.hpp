#pragma once

#include <libagent/core/async.hpp>
#include <libagent/core/secret.hpp>

#include <libpq-fe.h>
#include <map>
#include <optional>
#include <vector>

namespace libagent::postgresql {

using Handle = std::shared_ptr<PGconn>;
/// libpq's connection parameters, by keyword.
using Parameters = std::map<std::string, std::string>;

/// Where to connect, according to the URL, the `PG*` variables and the service file.
struct HostList {
  /// For each host, the parameters that replace the URL's.
  std::vector<Parameters> hosts;
  std::optional<Duration> connect_timeout;
  /// True unless `target_session_attrs` is set, which libpq then enforces.
  bool requires_writable = true;
};

/// A URL as libpq's parameters, with its passwords kept apart.
class Address {
 public:
  /// Throws `Error` with `invalid_config`, quoting nothing of `url`. `password` replaces the URL's unless it is empty.
  Address(const std::string& url, const Secret& password);

  /// Blocks, because it may read files. Throws `Failure` if the parameters are inconsistent.
  HostList read_host_list() const;
  /// Blocks too. `password` replaces any other unless it is empty.
  Handle start_connecting(const Parameters& overrides, const Secret& password) const;
  std::string redact_passwords(std::string text) const;

 private:
  Parameters read_effective_parameters() const;

  Parameters parameters_;
  std::map<std::string, Secret> passwords_;
};

/// Whether `host` has a DNS name and no `hostaddr`.
bool needs_name_lookup(const Parameters& host);
/// Returns a copy of `host` for each of its addresses, with `hostaddr` set. Blocks. Throws `Failure`.
std::vector<Parameters> resolve_host(const Parameters& host);

}  // namespace libagent::postgresql
