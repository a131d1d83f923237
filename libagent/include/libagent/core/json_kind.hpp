#pragma once

#include <boost/describe/enumerators.hpp>
#include <boost/describe/members.hpp>
#include <boost/json/value.hpp>
#include <boost/mp11/algorithm.hpp>

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

/// Which C++ types stand for which JSON. Schemas, decoding and encoding all follow from `kind_of`.
namespace libagent::detail {

enum class JsonKind : std::uint8_t {
  unsupported,
  boolean,
  integer,
  number,
  string,
  enumeration,
  raw,
  optional,
  map,
  sequence,
  record
};

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

template <class T, class... Candidates>
inline constexpr bool is_one_of = (std::is_same_v<T, Candidates> || ...);

template <class T>
using Members = boost::describe::describe_members<T, boost::describe::mod_public | boost::describe::mod_inherited>;

template <class T, class Descriptor>
using MemberType = std::remove_cvref_t<decltype(std::declval<T>().*Descriptor::pointer)>;

template <class T>
consteval JsonKind kind_of() {
  if constexpr (is_one_of<T, boost::json::value, boost::json::object, boost::json::array>) return JsonKind::raw;
  if constexpr (std::is_same_v<T, bool>) return JsonKind::boolean;
  if constexpr (is_one_of<T, char, wchar_t, char8_t, char16_t, char32_t, std::nullptr_t>) return JsonKind::unsupported;
  if constexpr (std::is_integral_v<T>) return JsonKind::integer;
  if constexpr (std::is_floating_point_v<T>) return JsonKind::number;
  if constexpr (std::is_convertible_v<std::add_lvalue_reference_t<const T>, std::string_view>) return JsonKind::string;
  if constexpr (boost::describe::has_describe_enumerators<T>::value) return JsonKind::enumeration;
  if constexpr (is_optional<T>) return JsonKind::optional;
  if constexpr (boost::describe::has_describe_members<T>::value) return JsonKind::record;
  if constexpr (requires { typename T::mapped_type; }) return JsonKind::map;
  if constexpr (requires(const T& range) {
                  typename T::value_type;
                  range.begin() != range.end();
                }) {
    return JsonKind::sequence;
  }
  return JsonKind::unsupported;
}

enum class Direction : std::uint8_t { from_json, to_json };

/// Whether `T`, with all that it holds, maps to JSON. More types can be written than read: any range, and views.
template <Direction Way, class T, class... Enclosing>
consteval bool maps_to_json() {
  constexpr JsonKind kind = kind_of<T>();
  constexpr bool writing = Way == Direction::to_json;
  if constexpr (is_one_of<T, Enclosing...>) {
    return true;
  } else if constexpr (kind == JsonKind::string) {
    return writing || std::is_same_v<T, std::string>;
  } else if constexpr (kind == JsonKind::optional) {
    return maps_to_json<Way, typename T::value_type, Enclosing...>();
  } else if constexpr (kind == JsonKind::sequence) {
    constexpr bool grows = requires(T sequence, T::value_type item) { sequence.push_back(std::move(item)); };
    return (writing || grows) && maps_to_json<Way, std::remove_cv_t<typename T::value_type>, Enclosing...>();
  } else if constexpr (kind == JsonKind::map) {
    using Key = T::key_type;
    constexpr bool printable = kind_of<Key>() == JsonKind::string || kind_of<Key>() == JsonKind::integer ||
                               kind_of<Key>() == JsonKind::enumeration;
    return (writing ? printable : std::is_same_v<Key, std::string>) &&
           maps_to_json<Way, typename T::mapped_type, Enclosing...>();
  } else if constexpr (kind == JsonKind::record) {
    return (writing || std::is_default_constructible_v<T>) &&
           []<template <class...> class List, class... Member>(List<Member...>) {
             return (maps_to_json<Way, MemberType<T, Member>, T, Enclosing...>() && ...);
           }(Members<T>());
  } else {
    return kind != JsonKind::unsupported;
  }
}

}  // namespace libagent::detail

namespace libagent {

template <class T>
concept JsonReadable = detail::maps_to_json<detail::Direction::from_json, T>();

template <class T>
concept JsonWritable = detail::maps_to_json<detail::Direction::to_json, T>();

}  // namespace libagent
