#pragma once

#include "support/postgres_server.hpp"
#include "support/process.hpp"
#include "support/shop.hpp"

#include <csignal>

namespace libagent::testing {

inline constexpr Duration child_lease = 1s;
inline constexpr int killed_status = 128 + SIGKILL;

/// A store and a file of effects, which this process shares with its children.
struct Shop {
  std::string url;
  std::string effects_file;

  /// The command that starts this program again, in one of the roles of `play_child`.
  std::vector<std::string> child(const std::string& role, const std::vector<std::string>& arguments = {}) const;
};

/// The roles:
/// - `run RUN SESSION QUERY N [TEAM]` dies by SIGKILL at the first moment, before or after a write, whose number is N
///   or more, and prints that number. Numbers rise by one, and to ten times the entries stored. A plain count would not
///   name the same moment in two runs, since parallel calls share commits by chance.
/// - `talk NAME TURNS` prints "ready", and takes turns in the session "s" as the runs NAME0, NAME1...
/// - `approve RUN CALL` prints the answer.
/// - `work [suspend]` is a worker of `make_fleet_agent`, which prints "fenced" when it first finds a run taken from it.
void play_child(const Shop& shop, const std::string& role, const std::vector<std::string>& arguments);

/// Writes a SQLite file and a PostgreSQL dump of today's format.
void write_format_fixtures(const std::string& folder);

/// A test on a new store of each SQL kind.
class OnSqlStores : public ::testing::TestWithParam<std::string> {
 protected:
  bool on_sqlite() const { return GetParam() == "sqlite"; }
  Agent agent(const Memory& memory) const { return FunctionCallingAgent(shop_config(memory, shop.effects_file, 1min)); }

  TemporaryDirectory folder;
  Shop shop{on_sqlite() ? "sqlite:" + folder / "store.sqlite" : PostgresServer::shared().fresh_database(),
            folder / "effects"};
};

inline auto sql_stores() { return ::testing::Values("sqlite", "postgresql"); }
inline std::string sql_store_name(const ::testing::TestParamInfo<std::string>& info) { return info.param; }

}  // namespace libagent::testing
