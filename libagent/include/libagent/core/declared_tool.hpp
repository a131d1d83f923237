#pragma once

#include <libagent/core/make_tool.hpp>

/// The part of `make_tool<^^function>()` that needs no reflection: a tool whose defaults are the function's own, and so
/// can be applied only by calling it with fewer arguments.
namespace libagent::detail {

/// The parameters as declared, with what `stated` says of them added, matched by name. Throws `Error` with
/// `invalid_config` for an unknown name, or for a stated default after a hidden one.
std::vector<ArgInfo> merge_parameters(std::vector<ArgInfo> declared, const std::vector<ArgInfo>& stated);

/// How many parameters at the end are left to their hidden defaults. Throws `InvalidArguments` if one is skipped
/// before an argument that is given.
std::size_t count_omitted(const std::vector<ArgInfo>& parameters, const boost::json::object& arguments);

/// `Function::call(values...)` calls the function, whose last `Defaults` parameters have defaults.
template <class Found, std::size_t Defaults, class Function>
class DeclaredTool;

template <class Returned, class... Parameters, std::size_t Defaults, class Function>
class DeclaredTool<Signature<Returned, Parameters...>, Defaults, Function> final : public BaseTool {
  using Result = Stored<typename Awaited<Returned>::type>;
  using Async = Signature<boost::asio::awaitable<Result>, Parameters...>;

 public:
  DeclaredTool(std::string name, std::string description, std::vector<ArgInfo> parameters)
      : name_(std::move(name)),
        description_(std::move(description)),
        parameters_(std::move(parameters)),
        schema_(Async::schema(parameters_)) {}

  std::string name() const override { return name_; }
  std::string description() const override { return description_; }
  boost::json::object args_schema() const override { return schema_; }

  boost::asio::awaitable<ToolOutput> run(boost::json::object arguments, AgentContext& context) override {
    const auto call = [omitted = count_omitted(parameters_, arguments)](Stored<Parameters>&&... values) {
      return boost::mp11::mp_with_index<Defaults + 1>(omitted, [&](auto fewer) {
        return call_with(std::forward_as_tuple(std::forward<Stored<Parameters>>(values)...),
                         std::make_index_sequence<sizeof...(Parameters) - decltype(fewer)::value>());
      });
    };
    return Async::invoke(call, std::move(arguments), schema_, context);
  }

 private:
  template <std::size_t... Index>
  static boost::asio::awaitable<Result> call_with([[maybe_unused]] std::tuple<Stored<Parameters>&&...> values,
                                                  std::index_sequence<Index...> /*given*/) {
    return Function::template call<Result, Signature<Returned>::is_async>(std::get<Index>(std::move(values))...);
  }

  std::string name_;
  std::string description_;
  std::vector<ArgInfo> parameters_;
  boost::json::object schema_;
};

}  // namespace libagent::detail
