#pragma once

#include <libagent/core/tool_signature.hpp>

/// The compile errors for a wrongly declared tool. Each check reports its first mistake only, and returns false so that
/// its caller goes no further: the compiler then prints one error.
namespace libagent::detail {

template <std::size_t Parameters, std::size_t Args>
constexpr bool check_count() {
  static_assert(Parameters == Args, "libagent: give one arg(name, doc) for each parameter except AgentContext&");
  return Parameters == Args;
}

template <class... T, class... Args>
constexpr bool check_args(boost::mp11::mp_list<T...> /*parameters*/, boost::mp11::mp_list<Args...> /*args*/) {
  if constexpr (sizeof...(T) == 0) {
    return true;
  } else {
    using Types = boost::mp11::mp_list<T...>;
    using Described = boost::mp11::mp_list<Args...>;
    if constexpr (check_arg<boost::mp11::mp_front<Types>, boost::mp11::mp_front<Described>>()) {
      return check_args(boost::mp11::mp_pop_front<Types>(), boost::mp11::mp_pop_front<Described>());
    }
    return false;
  }
}

template <class Callable>
constexpr bool check_callable() {
  constexpr bool deducible = requires { typename SignatureOf<Callable>; };
  static_assert(deducible, "libagent: a tool needs one fixed signature, so no `auto` parameters");
  return deducible;
}

template <class Found, class... Args>
constexpr bool check_signature() {
  using Result = Found::Result;
  constexpr bool result_fits = std::is_void_v<Result> || std::is_constructible_v<ToolOutput, Result>;
  if constexpr (!(is_arg<Args> && ...)) {
    static_assert((is_arg<Args> && ...), "libagent: describe each parameter with arg(name, doc)");
    return false;
  } else if constexpr (!check_count<boost::mp11::mp_size<typename Found::Described>::value, sizeof...(Args)>()) {
    return false;
  } else if constexpr (!Found::inputs_only) {
    static_assert(
        Found::inputs_only,
        "libagent: take parameters by value or const reference, std::string_view by value, and AgentContext by &");
    return false;
  } else if constexpr (!result_fits) {
    static_assert(result_fits,
                  "libagent: this tool's result has no JSON form. Return text, a number, JSON, a container, a struct "
                  "known to Boost.Describe, Content or void");
    return false;
  } else {
    return check_args(typename Found::Described(), boost::mp11::mp_list<Args...>());
  }
}

template <class Callable, class... Args>
constexpr bool check_tool() {
  if constexpr (check_callable<Callable>()) return check_signature<SignatureOf<Callable>, Args...>();
  return false;
}

}  // namespace libagent::detail
