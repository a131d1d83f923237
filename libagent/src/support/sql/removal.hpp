#pragma once

#include "support/sql/signal_writer.hpp"

namespace libagent::sql {

/// The operations that remove logs or entries. Each also deletes the stored signals, which may repeat their text, after
/// it has let `signals` write those that are pending.
class Remover {
 public:
  Remover(Driver& driver, SignalWriter& signals) : driver_(driver), signals_(signals) {}

  asio::awaitable<bool> remove_log(const LogKey& key);
  asio::awaitable<std::size_t> expire_logs(LogKind kind, Duration age, const std::optional<std::string>& tenant);
  asio::awaitable<bool> truncate_log(const LogKey& key, std::size_t length, const std::string& meta,
                                     const std::string& owner);
  asio::awaitable<void> remove_tenant(const std::string& tenant);

 private:
  asio::awaitable<Outcome> run_removal(Transaction transaction);

  Driver& driver_;
  SignalWriter& signals_;
};

}  // namespace libagent::sql
