#pragma once

#include <libagent/core/schema_of.hpp>
#include <libagent/core/tool.hpp>

#include <functional>
#include <tuple>

/// From a callable's signature to a schema and a decoder.
namespace libagent::detail {

template <class Parameter>
using IsContext = std::is_same<std::remove_cvref_t<Parameter>, AgentContext>;

/// How an argument is kept in the call's frame, so that a reference or a view of it survives suspension.
template <class Parameter, class Plain = std::remove_cvref_t<Parameter>>
using Stored = std::conditional_t<IsContext<Parameter>::value, AgentContext&,
                                  std::conditional_t<std::is_same_v<Plain, std::string_view>, std::string, Plain>>;

template <class T>
struct Awaited : std::type_identity<T> {};
template <class T>
struct Awaited<boost::asio::awaitable<T>> : std::type_identity<T> {};

/// The view would be a temporary, which a coroutine outlives.
template <class Parameter>
inline constexpr bool is_reference_to_view =
    std::is_reference_v<Parameter> && std::is_same_v<std::remove_cvref_t<Parameter>, std::string_view>;

/// Hands out a call's arguments in the order of the schema's properties, which is that of the parameters.
class ArgumentReader {
 public:
  ArgumentReader(const boost::json::object& arguments, const boost::json::object& schema, AgentContext& context)
      : arguments_(arguments), property_(schema.at("properties").as_object().begin()), context_(context) {}

  template <class T>
  T next() {
    if constexpr (IsContext<T>::value) {
      return context_;
    } else {
      const auto* given = arguments_.if_contains((property_++)->key());
      return given != nullptr ? libagent::from_json<T>(*given) : T();
    }
  }

 private:
  const boost::json::object& arguments_;
  boost::json::object::const_iterator property_;
  AgentContext& context_;
};

template <class Returned, class... Parameters>
struct Signature {
  using Result = Awaited<Returned>::type;
  using Values = std::tuple<Stored<Parameters>...>;
  /// The parameters that the model fills.
  using Described = boost::mp11::mp_remove_if<boost::mp11::mp_list<Stored<Parameters>...>, IsContext>;

  static constexpr bool is_async = !std::is_same_v<Returned, Result>;
  static constexpr bool inputs_only =
      (std::is_convertible_v<std::add_rvalue_reference_t<Stored<Parameters>>, Parameters> && ...) &&
      !(is_async && (is_reference_to_view<Parameters> || ...));

  static boost::json::object schema(const std::vector<ArgInfo>& args) {
    Definitions definitions;
    ObjectSchema object;
    [&]<class... T>(boost::mp11::mp_list<T...>) {
      [[maybe_unused]] auto next = args.begin();
      (add_property<T>(object, *next++, definitions), ...);
    }(Described());
    return std::move(definitions).finish(std::move(object).finish());
  }

  static Values decode([[maybe_unused]] ArgumentReader reader) { return Values{reader.next<Stored<Parameters>>()...}; }

  template <class Callable>
  static boost::asio::awaitable<ToolOutput> invoke(Callable callable, boost::json::object arguments,
                                                   const boost::json::object& schema, AgentContext& context) {
    Values values = decode(ArgumentReader(arguments, schema, context));
    if constexpr (std::is_void_v<Returned>) {
      std::apply(callable, std::move(values));
      co_return ToolOutput();
    } else if constexpr (!is_async) {
      co_return ToolOutput(std::apply(callable, std::move(values)));
    } else if constexpr (std::is_void_v<Result>) {
      co_await std::apply(callable, std::move(values));
      co_return ToolOutput();
    } else {
      Result result = co_await std::apply(callable, std::move(values));
      co_return ToolOutput(std::move(result));
    }
  }
};

template <class Returned, class... Parameters>
Signature<Returned, Parameters...> signature_of(std::type_identity<std::function<Returned(Parameters...)>>);
template <class Callable>
auto deduce_signature(Callable callable)
    -> decltype(signature_of(std::type_identity<decltype(std::function{std::move(callable)})>()));
template <class Returned, class Class, class... Parameters>
Signature<Returned, Parameters...> deduce_signature(Returned (Class::*)(Parameters...));
template <class Returned, class Class, class... Parameters>
Signature<Returned, Parameters...> deduce_signature(Returned (Class::*)(Parameters...) const);

template <class Callable>
using SignatureOf = decltype(deduce_signature(std::declval<Callable>()));

}  // namespace libagent::detail
