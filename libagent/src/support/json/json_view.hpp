#pragma once

#include "support/namespace.hpp"

#include <boost/json/value.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace libagent::detail {

/// Reads another party's JSON, where null, absent and of another type all mean "not there".
class JsonView {
 public:
  JsonView() = default;
  JsonView(const boost::json::value& value) : value_(value.is_null() ? nullptr : &value) {}

  explicit operator bool() const { return value_ != nullptr; }
  /// Only if it is there.
  const boost::json::value& operator*() const { return *value_; }

  JsonView operator[](std::string_view key) const {
    const auto* member = is_object() ? value_->get_object().if_contains(key) : nullptr;
    return member != nullptr ? JsonView(*member) : JsonView();
  }

  bool is_object() const { return value_ != nullptr && value_->is_object(); }
  bool is_string() const { return value_ != nullptr && value_->is_string(); }
  bool is_true() const { return value_ != nullptr && value_->is_bool() && value_->get_bool(); }
  std::string_view text() const { return is_string() ? std::string_view(value_->get_string()) : std::string_view(); }

  std::span<const boost::json::value> items() const {
    if (value_ == nullptr || !value_->is_array()) return {};
    return {value_->get_array().data(), value_->get_array().size()};
  }

  /// A count or an index. Clamped, so that no sum of them overflows.
  std::optional<std::int64_t> number() const {
    if (value_ == nullptr || !value_->is_number()) return std::nullopt;
    return static_cast<std::int64_t>(std::clamp(value_->to_number<double>(), 0.0, 1e12));
  }
  std::int64_t count() const { return number().value_or(0); }

  JsonView otherwise(JsonView other) const { return value_ != nullptr ? *this : other; }

 private:
  const boost::json::value* value_ = nullptr;
};

}  // namespace libagent::detail
