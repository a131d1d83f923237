#pragma once

#include "support/namespace.hpp"

#include <libagent/core/error.hpp>

#include <exception>

namespace libagent::detail {

/// What `Dependencies::get` throws.
class MissingDependency : public Error {
 public:
  explicit MissingDependency(std::string message) : Error(ErrorCode::invalid_config, std::move(message)) {}
};

/// A base of the exception that replaces a failure whose text an `after_tool` hook has changed.
struct RewrittenFailure {
  std::exception_ptr original;
  bool is_formatted;  ///< The hook was given the model's text, so `what()` needs no further formatting.
};

/// The exception's `what()`, if it has one.
std::string get_exception_text(const std::exception_ptr& error);

/// Throws an exception with `text`, of the nearest library type to that of `rewritten.original`.
[[noreturn]] void throw_rewritten(const RewrittenFailure& rewritten, const std::string& text);
/// Returns what the tool threw before any hook rewrote it. Null for a null `error`.
std::exception_ptr get_original_error(const std::exception_ptr& error);

/// Returns a copy of the exception if it is a `Type`.
template <class Type>
std::optional<Type> find_exception(const std::exception_ptr& error) {
  if (!error) return std::nullopt;
  try {
    std::rethrow_exception(error);
  } catch (const Type& found) {
    return found;
  } catch (...) {
    return std::nullopt;
  }
}

inline bool is_missing_dependency(const std::exception_ptr& error) {
  return find_exception<MissingDependency>(get_original_error(error)).has_value();
}

}  // namespace libagent::detail
