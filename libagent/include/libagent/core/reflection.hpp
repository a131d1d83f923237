#pragma once

// Needs C++26 reflection (GCC 16 with -std=c++26 -freflection), and declares nothing without it.
#if defined(__cpp_impl_reflection) && __has_include(<meta>)

#include <libagent/core/declared_tool.hpp>

#include <meta>

#define LIBAGENT_HAS_REFLECTION 1

// clang-format off
namespace libagent {

/// Describes a function or a parameter to the model: `[[=doc("Name of the city")]]`.
struct doc {
  consteval doc(std::string_view words) : text(std::define_static_string(words)) {}

  const char* text;
};

namespace detail {

consteval const char* doc_of(std::meta::info entity) {
  const auto found = std::meta::annotations_of_with_type(entity, ^^doc);
  return found.empty() ? std::define_static_string("") : std::meta::extract<doc>(found[0]).text;
}

consteval const char* name_of(std::meta::info entity) {
  return std::define_static_string(std::meta::identifier_of(entity));
}

consteval bool is_context(std::meta::info parameter) {
  return std::meta::remove_cvref(std::meta::type_of(parameter)) == ^^AgentContext;
}

template <std::meta::info Function>
struct Reflected {
  static consteval std::size_t count_defaults() {
    std::size_t found = 0;
    for (const auto parameter : std::meta::parameters_of(Function)) found += std::meta::has_default_argument(parameter);
    return found;
  }

  static std::vector<ArgInfo> parameters() {
    std::vector<ArgInfo> found;
    template for (constexpr auto parameter : std::define_static_array(std::meta::parameters_of(Function))) {
      if constexpr (!is_context(parameter)) {
        static_assert(std::meta::has_identifier(parameter),
                      "libagent: name each parameter, and name it alike in every declaration");
        constexpr bool has_default = std::meta::has_default_argument(parameter);
        found.push_back({.name = name_of(parameter), .doc = doc_of(parameter), .hidden_default = has_default});
      } else {
        static_assert(!std::meta::has_default_argument(parameter), "libagent: AgentContext& takes no default");
      }
    }
    return found;
  }

  // A default that binds to a reference lives to the end of the full expression, so the wait has to be inside it.
  template <class Result, bool Async, class... Values>
  static boost::asio::awaitable<Result> call(Values&&... values) {
    if constexpr (Async) {
      co_return static_cast<Result>(co_await [:Function:](std::forward<Values>(values)...));
    } else {
      co_return static_cast<Result>([:Function:](std::forward<Values>(values)...));
    }
  }
};

template <class Found, class... T>
constexpr bool check_reflected(boost::mp11::mp_list<T...> /*parameters*/) {
  return check_signature<Found, boost::mp11::mp_second<boost::mp11::mp_list<T, Arg<>>>...>();
}

}  // namespace detail

/// Makes a tool from a free or static function, which gives it its name, parameter names, defaults and `doc` texts.
/// `args` are optional and matched by name: they add constraints, or state a default so that the model sees it.
/// A default that is not stated can be left out only together with all the arguments after it.
template <std::meta::info Function, class... Args>
Tool make_tool(const Args&... args) {
  using Reflected = detail::Reflected<Function>;
  using Found = detail::SignatureOf<decltype(&[:Function:])>;
  if constexpr (detail::check_reflected<Found>(typename Found::Described())) {
    using Declared = detail::DeclaredTool<Found, Reflected::count_defaults(), Reflected>;
    return std::make_shared<Declared>(std::string(detail::name_of(Function)), std::string(detail::doc_of(Function)),
                                      detail::merge_parameters(Reflected::parameters(), {args.info()...}));
  } else {
    return std::shared_ptr<BaseTool>();  // Only so that the failed check stays the one error.
  }
}

}  // namespace libagent
// clang-format on

#endif
