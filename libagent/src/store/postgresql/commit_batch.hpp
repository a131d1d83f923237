#pragma once

#include "store/postgresql/statement.hpp"

#include <array>

namespace libagent::postgresql {

/// Whether `transaction` is a commit that is small and removes no log.
bool is_batchable_commit(const sql::Transaction& transaction);

/// Many commits as one statement over arrays. It applies each commit that would succeed without waiting for a lock and
/// repeats no entry, leaves the others without effect, and returns the index of each applied commit, once per log.
class CommitBatch {
 public:
  /// `commit` must be batchable, and must share no log with the batch's other commits.
  void add_commit(const sql::Transaction& commit, std::size_t commit_index);
  /// The statement is valid until the batch changes.
  Statement make_statement();

  static const char* get_statement_text();

  /// The parameters of `Query::advance`, then each write's commit index and entry offset, then all the entries.
  static constexpr std::size_t advance_parameter_count = 16;
  static constexpr std::size_t parameter_count = advance_parameter_count + 3;

 private:
  /// The elements of an array, in PostgreSQL's binary format.
  struct ArrayBuffer {
    void append_element(const sql::Value& value);

    std::string bytes;
    std::int32_t element_count = 0;
    bool has_numbers = false;
  };

  std::array<ArrayBuffer, parameter_count> arrays_{};
  std::array<sql::Value, parameter_count> values_{};
  std::array<Oid, parameter_count> types_{};
};

}  // namespace libagent::postgresql
