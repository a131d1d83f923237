#pragma once

#include "support/namespace.hpp"

#include <libagent/core/schema.hpp>

#include <boost/json/value.hpp>

#include <string_view>

namespace libagent::schema_detail {

/// Draft 6 is read as draft 7, which only adds to it.
enum class Draft { v4, v7, v2019, v2020 };

enum class Vocabulary : unsigned { core = 1U, applicator = 2U, unevaluated = 4U, validation = 8U };

/// Where a keyword's value has subschemas.
enum class Holds { nothing, schemas, named_schemas };

struct Keyword {
  std::string_view name;
  Vocabulary vocabulary;
  Holds holds = Holds::nothing;
  Draft since = Draft::v4;
};

/// Null for a keyword that neither constrains a value nor holds subschemas.
const Keyword* find_keyword(std::string_view name);

struct Dialect {
  Draft draft = Draft::v2020;
  unsigned vocabularies = ~0U;

  bool uses(Vocabulary vocabulary) const { return (vocabularies & static_cast<unsigned>(vocabulary)) != 0; }
  bool ref_hides_siblings() const { return draft <= Draft::v7; }
};

Dialect default_dialect(const SchemaOptions& options);

/// The dialect that a `$schema` names. Throws if it is neither a known draft nor a usable document in `options`.
Dialect find_dialect(std::string_view uri, const SchemaOptions& options);

/// Throws `Error` with `invalid_config`.
[[noreturn]] void refuse_schema(std::string_view problem);

}  // namespace libagent::schema_detail
