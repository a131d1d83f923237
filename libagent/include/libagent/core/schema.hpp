#pragma once

#include <boost/json/value.hpp>

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace libagent {

/// One way in which a value misses its schema.
struct Violation {
  std::string path;     ///< Such as `stops[2].city`; empty for the value itself.
  std::string message;  ///< Such as `expected an integer, got 2.5`.
};

/// The violations as text for a model or a person, one a line.
std::string to_string(std::span<const Violation> violations);

enum class SchemaDialect { draft_2020_12, draft_7 };

/// A schema past a bound is refused when it is compiled; a value past one gets a `Violation` that names the bound.
struct SchemaLimits {
  std::size_t max_schema_depth = 128;     ///< Levels of JSON nesting in a schema document.
  std::size_t max_schema_size = 200'000;  ///< JSON values in the schema and the documents that it uses.
  std::size_t max_value_depth = 128;      ///< Levels of a value that a check descends.
  std::size_t max_nesting = 512;          ///< Subschemas applied within one another, which bounds the stack.
  std::size_t max_work = 5'000'000;       ///< Steps for one call: about one for each subschema applied to a value.
  std::size_t max_violations = 20;        ///< A longer list is cut here and ends in a note.
};

struct SchemaOptions {
  /// For a schema without `$schema`.
  SchemaDialect dialect = SchemaDialect::draft_2020_12;
  /// What `$ref` and `$schema` may name, by URI. Nothing is ever fetched.
  std::map<std::string, boost::json::value, std::less<>> documents{};
  SchemaLimits limits{};
};

/// A compiled JSON Schema. A cheap shared handle, safe on any thread.
class Schema {
 public:
  /// Throws `Error` with `invalid_config` if the schema cannot be used.
  explicit Schema(const boost::json::value& schema);
  Schema(const boost::json::value& schema, const SchemaOptions& options);

  const boost::json::value& json() const;
  /// The parts of the schema that are not enforced, each with its reason.
  const std::vector<std::string>& warnings() const;

  /// Checks `value` exactly as the standard says.
  std::vector<Violation> validate(const boost::json::value& value) const;
  /// Makes the conversions that lose nothing, checks the result, and fills in defaults. After success, whatever
  /// has type `integer` is `is_int64()` or `is_uint64()`. After failure, `value` may be partly converted.
  std::vector<Violation> conform(boost::json::value& value) const;

 private:
  friend class SchemaAccess;
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace libagent
