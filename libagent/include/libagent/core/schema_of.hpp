#pragma once

#include <libagent/core/arg.hpp>

#include <boost/describe/bases.hpp>

#include <limits>
#include <tuple>
#include <typeindex>
#include <vector>

namespace libagent {
namespace detail {

/// Builds the schema of an object from its properties.
class ObjectSchema {
 public:
  /// Throws `Error` with `invalid_config` for a repeated name, or for constraints that cannot hold.
  void add(const ArgInfo& info, boost::json::object schema, bool optional);
  boost::json::object finish() &&;

 private:
  boost::json::object properties_;
  boost::json::array required_;
};

/// Structs are written in place, which every provider accepts. Only one that contains itself needs `$defs`.
class Definitions {
 public:
  /// A reference, if `type` is being written already; otherwise notes that it now is.
  std::optional<boost::json::object> enter(std::type_index type);
  boost::json::object leave(boost::json::object schema);
  /// Adds the definitions to the outermost schema, and checks each default against its own schema.
  boost::json::object finish(boost::json::object root) &&;

 private:
  std::vector<std::type_index> open_;
  std::vector<std::type_index> recursive_;
  boost::json::object definitions_;
};

boost::json::object type_schema(std::string_view type);
boost::json::object type_schema(std::string_view type, std::string_view keyword, boost::json::value value);
boost::json::object range_schema(std::string_view type, boost::json::value least, boost::json::value most);
boost::json::object nullable_schema(boost::json::object schema);
/// Throws `Error` with `invalid_config` if a documented field is not among the described ones.
ArgInfo field_info(const std::vector<ArgInfo>& documented, std::string_view name);

template <class T>
boost::json::object build_schema(Definitions& definitions);

template <class T>
void add_property(ObjectSchema& object, ArgInfo info, Definitions& definitions) {
  if (info.empty_default) info.value = libagent::to_json(T());
  if constexpr (is_optional<T>) {
    object.add(info, build_schema<typename T::value_type>(definitions), true);
  } else {
    object.add(info, build_schema<T>(definitions), false);
  }
}

/// Those of `T` first, then those of its bases.
template <class T>
void add_documented_fields(std::vector<ArgInfo>& documented) {
  if constexpr (requires { describe_fields(std::type_identity<T>()); }) {
    std::apply(
        [&]<class... Field>(const Field&... fields) {
          (check_arg<typename Field::FieldType, Field>(), ...);
          (documented.push_back(fields.info()), ...);
        },
        describe_fields(std::type_identity<T>()));
  }
  if constexpr (boost::describe::has_describe_bases<T>::value) {
    boost::mp11::mp_for_each<boost::describe::describe_bases<T, boost::describe::mod_public>>(
        [&]<class Base>(Base) { add_documented_fields<typename Base::type>(documented); });
  }
}

template <class T>
boost::json::object record_schema(Definitions& definitions) {
  if (auto reference = definitions.enter(typeid(T))) return *reference;
  std::vector<ArgInfo> documented;
  add_documented_fields<T>(documented);
  const T initial{};
  ObjectSchema object;
  boost::mp11::mp_for_each<Members<T>>([&](auto member) {
    using Member = MemberType<T, decltype(member)>;
    ArgInfo info = field_info(documented, member.name);
    // `int count = 0` cannot be told from `int count`, so only other initialisers are defaults.
    auto initialiser = libagent::to_json(initial.*member.pointer);
    if (!info.value && !info.empty_default && initialiser != libagent::to_json(Member()))
      info.value = std::move(initialiser);
    add_property<Member>(object, std::move(info), definitions);
  });
  return definitions.leave(std::move(object).finish());
}

template <class T>
boost::json::object build_schema(Definitions& definitions) {
  constexpr JsonKind kind = kind_of<T>();
  if constexpr (kind == JsonKind::boolean) {
    return type_schema("boolean");
  } else if constexpr (kind == JsonKind::integer) {
    return range_schema("integer", std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
  } else if constexpr (std::is_same_v<T, float>) {
    return range_schema("number", -3.4e38, 3.4e38);
  } else if constexpr (kind == JsonKind::number) {
    return type_schema("number");
  } else if constexpr (kind == JsonKind::string) {
    return type_schema("string");
  } else if constexpr (kind == JsonKind::enumeration) {
    boost::json::array names;
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<T>>([&](auto one) { names.emplace_back(one.name); });
    return type_schema("string", "enum", std::move(names));
  } else if constexpr (kind == JsonKind::optional) {
    return nullable_schema(build_schema<typename T::value_type>(definitions));
  } else if constexpr (kind == JsonKind::sequence) {
    return type_schema("array", "items", build_schema<typename T::value_type>(definitions));
  } else if constexpr (kind == JsonKind::map) {
    return type_schema("object", "additionalProperties", build_schema<typename T::mapped_type>(definitions));
  } else if constexpr (kind == JsonKind::record) {
    return record_schema<T>(definitions);
  } else if constexpr (std::is_same_v<T, boost::json::object>) {
    return type_schema("object");
  } else if constexpr (std::is_same_v<T, boost::json::array>) {
    return type_schema("array", "items", boost::json::object());
  } else {
    return {};
  }
}

}  // namespace detail

/// The JSON Schema of the values that `from_json<T>` reads.
template <JsonReadable T>
boost::json::object schema_of() {
  detail::Definitions definitions;
  auto schema = detail::build_schema<T>(definitions);
  return std::move(definitions).finish(std::move(schema));
}

}  // namespace libagent
