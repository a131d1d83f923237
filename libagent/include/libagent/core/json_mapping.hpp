#pragma once

#include <libagent/core/json_kind.hpp>

#include <boost/describe/enum_from_string.hpp>
#include <boost/describe/enum_to_string.hpp>

#include <utility>

namespace libagent {
namespace detail {

/// The double that reads as `value` does: 0.1F is 0.1, not 0.10000000149.
double widen(float value);
/// A string as it is, and any other value as JSON.
std::string plain_text(const boost::json::value& value);
[[noreturn]] void throw_unknown_enumerator(std::string_view text);

}  // namespace detail

template <JsonWritable T>
boost::json::value to_json(const T& value) {
  using detail::JsonKind;
  constexpr JsonKind kind = detail::kind_of<T>();
  if constexpr (kind == JsonKind::string) {
    if constexpr (std::is_pointer_v<T>) {
      if (value == nullptr) return nullptr;
    }
    return boost::json::string(std::string_view(value));
  } else if constexpr (kind == JsonKind::enumeration) {
    const char* name = boost::describe::enum_to_string(value, nullptr);
    return name != nullptr ? boost::json::value(name) : boost::json::value(static_cast<std::int64_t>(value));
  } else if constexpr (kind == JsonKind::optional) {
    return value ? libagent::to_json(*value) : boost::json::value();
  } else if constexpr (kind == JsonKind::sequence) {
    boost::json::array array;
    for (const auto& item : value) array.push_back(libagent::to_json<std::remove_cv_t<typename T::value_type>>(item));
    return array;
  } else if constexpr (kind == JsonKind::map) {
    boost::json::object object;
    for (const auto& [key, item] : value) object[detail::plain_text(libagent::to_json(key))] = libagent::to_json(item);
    return object;
  } else if constexpr (kind == JsonKind::record) {
    boost::json::object object;
    boost::mp11::mp_for_each<detail::Members<T>>(
        [&](auto member) { object[member.name] = libagent::to_json(value.*member.pointer); });
    return object;
  } else if constexpr (std::is_same_v<T, float>) {
    return detail::widen(value);
  } else if constexpr (kind == JsonKind::number) {
    return static_cast<double>(value);
  } else {
    return value;
  }
}

/// Reads a value that fits `schema_of<T>()`, and throws on one of another shape. An absent member keeps its
/// initialiser.
template <JsonReadable T>
T from_json(const boost::json::value& value) {
  using detail::JsonKind;
  constexpr JsonKind kind = detail::kind_of<T>();
  T result{};
  if constexpr (kind == JsonKind::boolean) {
    result = value.as_bool();
  } else if constexpr (kind == JsonKind::integer) {
    result = value.to_number<T>();
  } else if constexpr (kind == JsonKind::number) {
    result = static_cast<T>(value.to_number<double>());
  } else if constexpr (kind == JsonKind::string) {
    result = std::string_view(value.as_string());
  } else if constexpr (kind == JsonKind::enumeration) {
    const auto& name = value.as_string();
    if (!boost::describe::enum_from_string(name.c_str(), result)) detail::throw_unknown_enumerator(name);
  } else if constexpr (kind == JsonKind::optional) {
    if (!value.is_null()) result.emplace(libagent::from_json<typename T::value_type>(value));
  } else if constexpr (kind == JsonKind::sequence) {
    for (const auto& item : value.as_array()) result.push_back(libagent::from_json<typename T::value_type>(item));
  } else if constexpr (kind == JsonKind::map) {
    for (const auto& item : value.as_object()) {
      result.emplace(std::string_view(item.key()), libagent::from_json<typename T::mapped_type>(item.value()));
    }
  } else if constexpr (kind == JsonKind::record) {
    boost::mp11::mp_for_each<detail::Members<T>>([&](auto member) {
      const auto* given = value.as_object().if_contains(member.name);
      if (given) result.*member.pointer = libagent::from_json<detail::MemberType<T, decltype(member)>>(*given);
    });
  } else if constexpr (std::is_same_v<T, boost::json::object>) {
    result = value.as_object();
  } else if constexpr (std::is_same_v<T, boost::json::array>) {
    result = value.as_array();
  } else {
    result = value;
  }
  return result;
}

}  // namespace libagent
