#include "store/postgresql/commit_batch.hpp"

#include "store/postgresql/session.hpp"

#include <boost/endian/conversion.hpp>

namespace libagent::postgresql {
namespace {

// In the pattern, $n is the column `pn` of `input`, and #n is the statement's parameter n. `unnest` is in
// select lists, because in FROM it would first copy its rows to a tuple store.
//
// `writes` locks each row that passes the condition. The update finds it by `ctid`, which allows only one plan whatever
// the table's statistics. If another transaction has changed the row since the snapshot, the locked `ctid` differs from
// the visible one, and the write's whole commit is skipped.
constexpr std::string_view batch_pattern = R"(
WITH writes AS MATERIALIZED (
  SELECT input.*, row_id, coalesce(row_id = (
      SELECT ctid FROM libagent_logs WHERE ctid = row_id AND {advance_condition} AND $6 IN (length, $7)
      FOR UPDATE SKIP LOCKED), false) AS is_locked
  FROM (SELECT unnest(#1), unnest(#2), unnest(#3), unnest(#4), unnest(#5), unnest(#6), unnest(#7), unnest(#8),
               unnest(#9), unnest(#10), unnest(#11), unnest(#12), unnest(#13), unnest(#14), unnest(#15), unnest(#16),
               unnest(#17), unnest(#18))
    AS input($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16,
             commit_index, entry_offset),
    LATERAL (SELECT (SELECT ctid FROM libagent_logs WHERE {key}) AS row_id OFFSET 0) AS visible),
applied AS (
  UPDATE libagent_logs SET {advance_assignments} FROM writes
  WHERE libagent_logs.ctid = row_id AND commit_index NOT IN (SELECT commit_index FROM writes WHERE NOT is_locked)
  RETURNING number, commit_index, entry_offset, $6, $7),
appended AS (
  INSERT INTO libagent_entries (log, position, entry)
  SELECT number, generate_series($6, $7 - 1), unnest((#19)[entry_offset + 1 : entry_offset + $7 - $6]) FROM applied)
SELECT commit_index FROM applied)";

std::string make_batch_text() {
  sql::Dialect column_dialect = dialect;
  column_dialect.parameter = 'p';
  std::string text = sql::expand_phrases(batch_pattern, column_dialect);
  std::ranges::replace(text, '#', '$');
  return text;
}

template <class Integer>
void append_big_endian(std::string& bytes, Integer number) {
  boost::endian::native_to_big_inplace(number);
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

}  // namespace

bool is_batchable_commit(const sql::Transaction& transaction) {
  constexpr std::size_t max_commit_size = std::size_t{64} << 10;
  if (transaction.empty() || transaction.front().query != sql::Query::advance) return false;
  std::size_t size = 0;
  for (const auto& [query, values] : transaction) {
    // A row that passes the batch's condition also passes `require_held`.
    if (query != sql::Query::advance && query != sql::Query::append && query != sql::Query::require_held) return false;
    for (const sql::Value& value : values) {
      if (const auto* text = std::get_if<std::string>(&value)) size += text->size();
    }
  }
  return size <= max_commit_size;
}

void CommitBatch::ArrayBuffer::append_element(const sql::Value& value) {
  ++element_count;
  has_numbers = std::holds_alternative<std::int64_t>(value);
  if (has_numbers) {
    append_big_endian<std::int32_t>(bytes, sizeof(std::int64_t));
    append_big_endian(bytes, std::get<std::int64_t>(value));
  } else {
    const auto& text = std::get<std::string>(value);
    append_big_endian(bytes, static_cast<std::int32_t>(text.size()));
    bytes += text;
  }
}

void CommitBatch::add_commit(const sql::Transaction& commit, std::size_t commit_index) {
  ArrayBuffer& entries = arrays_.back();
  for (const auto& [query, values] : commit) {
    if (query == sql::Query::append) entries.append_element(values.back());
    if (query != sql::Query::advance) continue;
    for (std::size_t i = 0; i < advance_parameter_count; ++i) arrays_[i].append_element(values.at(i));
    arrays_[advance_parameter_count].append_element(static_cast<std::int64_t>(commit_index));
    arrays_[advance_parameter_count + 1].append_element(std::int64_t{entries.element_count});
  }
}

Statement CommitBatch::make_statement() {
  constexpr Oid bigint_array_type = 1016;
  constexpr Oid text_array_type = 1009;
  for (std::size_t i = 0; i < parameter_count; ++i) {
    const ArrayBuffer& array = arrays_[i];
    const auto element_type = static_cast<std::int32_t>(array.has_numbers ? bigint_type : text_type);
    std::string bytes;
    // One dimension, no nulls, the elements' type, their count, and the lower bound.
    for (const std::int32_t field : {1, 0, element_type, array.element_count, 1}) append_big_endian(bytes, field);
    bytes += array.bytes;
    values_[i] = std::move(bytes);
    types_[i] = array.has_numbers ? bigint_array_type : text_array_type;
  }
  return {get_statement_text(), values_, types_};
}

const char* CommitBatch::get_statement_text() {
  static const auto* const text = new std::string(make_batch_text());
  return text->c_str();
}

}  // namespace libagent::postgresql
