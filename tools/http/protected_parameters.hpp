#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace libagent {

/// The query parameters that a model must not set: those of the base URL, and `_method`, with which several web
/// frameworks turn a read into a write. Names are compared as common servers parse them. Does no I/O.
class ProtectedParameters {
 public:
  explicit ProtectedParameters(std::string_view base_query);

  /// Whether a server could read `name` as a protected parameter, as a member of one, or as the object that contains
  /// one. `name` may be percent-encoded.
  bool matches(std::string_view name) const;

  /// Whether `path` has a protected parameter after a `;` or an encoded `?`, which a decoding proxy turns into a query.
  bool is_set_in_path(std::string_view path) const;

 private:
  /// The keys of a nested parameter: `a[b]` and `a.b` both have the keys `a` and `b`.
  using KeyPath = std::vector<std::string>;

  struct ParsedName {
    KeyPath keys;
    KeyPath php_keys;
  };

  /// The names of the parameters in `query`, after decoding.
  static std::vector<ParsedName> parse_names(std::string_view query);

  std::vector<ParsedName> names_;
};

}  // namespace libagent
