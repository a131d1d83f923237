#pragma once

#include <libagent/core/memo.hpp>
#include <libagent/core/schema.hpp>

namespace libagent {

namespace schema_detail {
struct Program;
}

/// Internal access to a `Schema`, for code that converts it. The results live as long as any copy of `schema`.
class SchemaAccess {
 public:
  /// The compiled subschemas, with their references resolved.
  static const schema_detail::Program& get_program(const Schema& schema);
  /// Caches values derived from the schema.
  static const Memo& get_memo(const Schema& schema);
};

}  // namespace libagent
