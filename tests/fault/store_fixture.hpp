#pragma once

#include "fault/children.hpp"
#include "support/sqlite/database.hpp"

#include <filesystem>
#include <fstream>
#include <sstream>

namespace libagent::testing {

/// A test on a SQL store that starts from one of tests/fixtures.
class StoreFixtureTest : public OnSqlStores {
 protected:
  void load_fixture(int format_version) const {
    const std::string fixture = LIBAGENT_SOURCE_DIR "/tests/fixtures/format-" + std::to_string(format_version);
    if (on_sqlite()) {
      std::filesystem::copy_file(fixture + "/store.sqlite", sqlite_file);
      return;
    }
    std::ostringstream dump;
    dump << std::ifstream(fixture + "/store.sql").rdbuf();
    run_postgres_sql(shop.url, dump.str());
  }

  /// As `run_postgres_sql`, on either engine.
  std::string run_sql(const std::string& statements) const {
    if (!on_sqlite()) return run_postgres_sql(shop.url, statements);
    sqlite::Database database(sqlite_file, SQLITE_OPEN_READWRITE);
    sqlite3_busy_timeout(database.get(), 20'000);
    std::string rows;
    for (std::string_view rest = statements; auto statement = database.prepare(rest, &rest);) {
      for (rows.clear(); statement.step();) {
        if (!rows.empty()) rows += '\n';
        for (int column = 0; column < sqlite3_column_count(statement.get()); ++column) {
          rows.append(column > 0 ? "|" : "").append(statement.text(column));
        }
      }
    }
    return rows;
  }

  std::string sqlite_file = folder / "store.sqlite";
};

}  // namespace libagent::testing
