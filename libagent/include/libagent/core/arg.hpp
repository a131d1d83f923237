#pragma once

#include <libagent/core/json_mapping.hpp>

#include <initializer_list>
#include <vector>

namespace libagent {
namespace detail {

/// What the author said about one parameter or field.
struct ArgInfo {
  std::string name;
  std::string doc{};
  boost::json::object constraints{};  ///< JSON Schema keywords; lengths are spelled as for strings.
  std::optional<boost::json::value> value{};
  bool empty_default = false;   ///< `= {}`: the default is the type's own empty value.
  bool hidden_default = false;  ///< The function has a default whose value only the compiler knows.
};

/// Stands for a default that suits any type: none at all, or `= {}`.
struct NoValue {};

template <class T>
concept Number = kind_of<T>() == JsonKind::integer || kind_of<T>() == JsonKind::number;

/// Bits for the kinds of type that an `Arg`'s constraints make sense on.
inline constexpr unsigned needs_number = 1;
inline constexpr unsigned needs_length = 2;
inline constexpr unsigned needs_string = 4;

}  // namespace detail

/// Describes a tool's parameter or a struct's field; made by `arg` and `field`. The template parameters remember
/// enough for a mistake to be a compile error. Immutable: `=` and each constraint give a new one.
template <class Value = detail::NoValue, unsigned Needs = 0, class Field = void>
class [[nodiscard]] Arg {
 public:
  using ValueType = Value;
  using FieldType = Field;
  static constexpr unsigned needs = Needs;

  explicit Arg(detail::ArgInfo info) : info_(std::move(info)) {}
  Arg(const Arg&) = default;
  Arg(Arg&&) noexcept = default;
  ~Arg() = default;
  Arg& operator=(const Arg&) = delete;

  // NOLINTBEGIN(misc-unconventional-assign-operator)
  /// The default, which makes the argument optional. In a call by name, the argument's value.
  template <class V = detail::NoValue>
  [[nodiscard]] auto operator=(V value) const {
    detail::ArgInfo info = info_;
    info.value.reset();
    info.empty_default = std::is_same_v<V, detail::NoValue>;
    if constexpr (detail::is_one_of<V, std::nullopt_t, std::nullptr_t>) {
      info.value.emplace();
      return Arg<std::nullopt_t, Needs, Field>(std::move(info));
    } else if constexpr (JsonWritable<V>) {
      info.value = libagent::to_json(value);
      return Arg<V, Needs, Field>(std::move(info));
    } else {
      static_assert(std::is_same_v<V, detail::NoValue>, "libagent: the value given to this arg has no JSON form");
      return Arg<detail::NoValue, Needs, Field>(std::move(info));
    }
  }
  template <class V>
  [[nodiscard]] auto operator=(std::initializer_list<V> items) const {
    return *this = std::vector<V>(items);
  }
  // NOLINTEND(misc-unconventional-assign-operator)

  auto min(detail::Number auto least) const { return with<detail::needs_number>("minimum", least); }
  auto max(detail::Number auto most) const { return with<detail::needs_number>("maximum", most); }
  auto range(detail::Number auto least, detail::Number auto most) const { return min(least).max(most); }

  /// Characters of a string, or items of a list or a map.
  auto min_length(std::size_t least) const { return with<detail::needs_length>("minLength", least); }
  auto max_length(std::size_t most) const { return with<detail::needs_length>("maxLength", most); }
  auto length(std::size_t least, std::size_t most) const { return min_length(least).max_length(most); }

  /// An RE2 expression that must match somewhere in the string; anchor it with `^` and `$`.
  auto pattern(std::string_view expression) const { return with<detail::needs_string>("pattern", expression); }

  /// The allowed values, one by one or as a list.
  auto one_of(const auto&... allowed) const {
    boost::json::array values;
    (values.push_back(libagent::to_json(allowed)), ...);
    return with<0>("enum", values);
  }
  template <class V>
  auto one_of(const std::vector<V>& allowed) const {
    return with<0>("enum", allowed);
  }
  template <class V>
  auto one_of(std::initializer_list<V> allowed) const {
    return with<0>("enum", allowed);
  }

  const detail::ArgInfo& info() const { return info_; }

 private:
  template <unsigned More, class T>
  auto with(std::string_view keyword, const T& value) const {
    using Constrained = Arg<Value, (Needs | More), Field>;
    detail::ArgInfo info = info_;
    info.constraints[keyword] = libagent::to_json(value);
    return Constrained(std::move(info));
  }

  detail::ArgInfo info_;
};

inline Arg<> arg(std::string name, std::string doc = "") { return Arg<>({std::move(name), std::move(doc)}); }

/// Documents or constrains a member of a described struct. Return a `std::tuple` of these from a function
/// `describe_fields(std::type_identity<Struct>)` in the struct's namespace.
template <class Struct, class T>
Arg<detail::NoValue, 0, T> field(T Struct::* pointer, std::string doc = "") {
  std::string name;
  boost::mp11::mp_for_each<detail::Members<Struct>>([&](auto member) {
    if constexpr (std::is_same_v<std::remove_cv_t<decltype(member.pointer)>, T Struct::*>) {
      if (member.pointer == pointer) name = member.name;
    }
  });
  return Arg<detail::NoValue, 0, T>({std::move(name), std::move(doc)});
}

namespace detail {

template <class T>
inline constexpr bool is_arg = false;
template <class Value, unsigned Needs, class Field>
inline constexpr bool is_arg<Arg<Value, Needs, Field>> = true;

template <class T, class Value>
consteval bool default_fits() {
  [[maybe_unused]] constexpr JsonKind kind = kind_of<T>();
  if constexpr (std::is_same_v<Value, NoValue> || is_one_of<T, Value, boost::json::value>) {
    return true;
  } else if constexpr (is_optional<T> && is_optional<Value>) {
    return default_fits<typename T::value_type, typename Value::value_type>();
  } else if constexpr (is_optional<T>) {
    return std::is_same_v<Value, std::nullopt_t> || default_fits<typename T::value_type, Value>();
  } else if constexpr (kind == JsonKind::sequence && kind_of<Value>() == kind) {
    return default_fits<typename T::value_type, std::remove_cv_t<typename Value::value_type>>();
  } else if constexpr (kind == JsonKind::map && kind_of<Value>() == kind) {
    return default_fits<typename T::mapped_type, typename Value::mapped_type>();
  } else if constexpr (kind == JsonKind::number) {
    return Number<Value>;
  } else {
    return (kind == JsonKind::string || kind == JsonKind::integer) && kind_of<Value>() == kind;
  }
}

template <class T>
consteval unsigned constraints_allowed() {
  constexpr JsonKind kind = kind_of<T>();
  if constexpr (kind == JsonKind::optional) return constraints_allowed<typename T::value_type>();
  if (kind == JsonKind::integer || kind == JsonKind::number) return needs_number;
  if (kind == JsonKind::string) return needs_length | needs_string;
  const bool sized = is_one_of<T, boost::json::object, boost::json::array>;
  return sized || kind == JsonKind::sequence || kind == JsonKind::map ? needs_length : 0;
}

/// Reports the first mistake only, so that the compiler prints one error.
template <class T, class Described>
constexpr bool check_arg() {
  if constexpr (!JsonReadable<T>) {
    static_assert(
        JsonReadable<T>,
        "libagent: this parameter's type has no JSON form. Use std::string, a number, bool, std::vector, a map "
        "with string keys, std::optional, boost::json::object, or an enum or struct known to Boost.Describe");
    return false;
  } else if constexpr (!default_fits<T, typename Described::ValueType>()) {
    static_assert(default_fits<T, typename Described::ValueType>(),
                  "libagent: the default's type does not match its parameter's");
    return false;
  } else {
    constexpr bool constraints_fit = (Described::needs & ~constraints_allowed<T>()) == 0;
    static_assert(constraints_fit,
                  "libagent: a constraint does not suit its parameter. min, max and range are for numbers, pattern is "
                  "for strings, and length is for strings, lists and maps");
    return constraints_fit;
  }
}

}  // namespace detail
}  // namespace libagent
