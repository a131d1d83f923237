#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace libagent::detail {

/// A model's name, split into its family and its version.
struct ModelName {
  /// `anthropic/Claude-Opus-4.5-fast` has the family `claude-opus-#-fast-` and the version 4.5.
  explicit ModelName(std::string_view name);

  /// Whether `model` is of this family, or of a variant of it, and not of an earlier version.
  bool matches(const ModelName& model) const { return model.family.starts_with(family) && model.version >= version; }

  bool operator==(const ModelName&) const = default;

  std::string family;           ///< The words, each followed by `-`, with `#` in place of the version.
  std::pair<int, int> version;  ///< Major and minor; both 0 if the name has none.
};

}  // namespace libagent::detail
