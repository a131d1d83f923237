#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace libagent {

/// A key, token or password. While any copy lives it is a "known key": `redact` removes it, and so it stays out of
/// errors, events and what tools tell the model. A cheap shared handle, safe on any thread.
class Secret {
 public:
  Secret() = default;
  Secret(std::string value);
  Secret(const char* value) : Secret(std::string(value == nullptr ? "" : value)) {}
  Secret(std::string_view value) : Secret(std::string(value)) {}

  bool empty() const { return !value_; }
  std::string_view reveal() const { return value_ ? std::string_view(*value_) : std::string_view(); }

  /// `text` without this one secret, however short it is. For text from a party that was sent the secret.
  std::string erase_from(std::string text) const;

 private:
  std::shared_ptr<const std::string> value_;
};

/// Whether the words of a header, query parameter or variable name denote a credential: DB_PASS does, AUTH_URL not.
bool names_a_secret(std::string_view name);

/// Replaces every known key of at least `min_length` bytes, which is 8 or more. Shorter ones are placeholders such as
/// "none", whose removal would damage ordinary text.
std::string redact(std::string text, std::size_t min_length = 8);

}  // namespace libagent
