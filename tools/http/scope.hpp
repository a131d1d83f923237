#pragma once

#include "http/protected_parameters.hpp"

#include <libagent/net/url.hpp>

#include <boost/json/object.hpp>

#include <optional>

namespace libagent {

/// Makes request targets that lie under one base URL, however the server decodes them. Does no I/O.
class UrlScope {
 public:
  explicit UrlScope(Url base);

  const Url& base() const { return base_; }

  /// The target for a model's path and query. Throws `ToolError` with the reason if there is none.
  std::string target(std::string_view path, const boost::json::object& query) const;
  /// The target that `location` names in a reply to the target `from`. Nothing if it is out of scope.
  std::optional<std::string> redirect(std::string_view from, std::string_view location) const;

 private:
  Url base_;
  std::string prefix_;  // The base's path without a final slash.
  ProtectedParameters protected_parameters_;
};

}  // namespace libagent
