#pragma once

#include <libagent/core/secret.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace libagent {

/// The credentials that a tool sends with each request. The factories throw `Error` with `invalid_config` if a
/// credential is empty or cannot be sent in a header.
class HttpAuth {
 public:
  /// No credentials.
  HttpAuth() = default;

  static HttpAuth bearer(const Secret& token);
  /// A key in a header of its own, such as `X-API-Key`.
  static HttpAuth header(std::string name, const Secret& value);
  static HttpAuth basic(std::string_view user, const Secret& password);

  bool empty() const { return name_.empty(); }
  const std::string& header_name() const { return name_; }
  const Secret& header_value() const { return value_; }

  /// `text` without the credentials, whether as they were sent, percent-encoded, or escaped for JSON.
  std::string erase_from(std::string text) const;
  /// As `erase_from`, for text that was cut short and so may end in the start of a credential.
  std::string erase_from_cut(std::string text) const;
  /// Has those two erase another credential too, which the request carries elsewhere.
  void hide(std::string_view credential);

 private:
  std::string name_;
  Secret value_;
  std::vector<Secret> spellings_;  // Longest first, because one may hold another.
};

}  // namespace libagent
