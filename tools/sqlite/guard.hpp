#pragma once

#include "sqlite/catalog.hpp"

#include <functional>

namespace libagent::sqlite {

/// Holds a connection to one reading statement over the allowed tables, for as long as it lives.
///
/// SQLite's authorizer judges every action, but by itself it has two gaps. It is not asked about the columns of a
/// `USING` or `NATURAL` join, and it cannot tell an allowed view from a `WITH` clause of the same name. So a statement
/// is first compiled, under the authorizer, against an empty stand-in database that has only the allowed tables.
/// That compilation also rejects a double-quoted name that is not a column, which SQLite would read as a string.
class Guard {
 public:
  /// The arguments must outlive the guard.
  Guard(Database& database, const Catalog& catalog);
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard();

  /// Compiles `sql` and hands it to `read`, with the size of values limited so that all together fit about
  /// `max_memory_bytes`. Throws `ToolError` for what is not allowed and `Failure` for other mistakes.
  void query(const std::string& sql, std::size_t max_memory_bytes, const std::function<void(Statement&)>& read);

 private:
  enum class Stage { stand_in, compiling, running };

  static int authorize(void* guard, int action, const char* first, const char* second, const char* database,
                       const char* view) noexcept;
  bool permits(int action, const std::string& first, const std::string& second, bool in_view) const;
  void restrict(Database& database);
  /// The text of the one statement in `sql`, if the stand-in accepts it.
  std::string rehearse(const std::string& sql);

  Database& database_;
  const Catalog& catalog_;
  Stage stage_ = Stage::stand_in;
  bool denied_ = false;
};

}  // namespace libagent::sqlite
