#pragma once

#include <libagent/core/context.hpp>
#include <libagent/core/schema_of.hpp>
#include <libagent/core/tool.hpp>
#include <libagent/core/tool_checks.hpp>

#include <functional>

namespace libagent {

/// A `BaseTool` whose schema and decoding come from a C++ signature. Derive from it to serve a member function:
/// `Counter() : TypedTool("count", "Add to the count.", &Counter::add, arg("by", "How much")) {}`.
class TypedTool : public BaseTool {
 public:
  /// See `make_tool`. `callable` may also be a member function of the derived class.
  template <class Callable, class... Args>
  TypedTool(std::string name, std::string description, Callable callable, const Args&... args)
      : name_(std::move(name)), description_(std::move(description)) {
    if constexpr (detail::check_tool<Callable, Args...>()) {
      using Signature = detail::SignatureOf<Callable>;
      schema_ = Signature::schema({args.info()...});
      auto kept = std::make_shared<Callable>(std::move(callable));
      handler_ = [kept](TypedTool& self, boost::json::object arguments, AgentContext& context) {
        return Signature::invoke(bind(*kept, self), std::move(arguments), self.schema_, context);
      };
    }
  }

  std::string name() const override { return name_; }
  std::string description() const override { return description_; }
  boost::json::object args_schema() const override { return schema_; }

  boost::asio::awaitable<ToolOutput> run(boost::json::object arguments, AgentContext& context) override {
    return handler_(*this, std::move(arguments), context);
  }

 private:
  template <class Callable>
  static auto bind(Callable& callable, TypedTool& /*self*/) {
    return std::ref(callable);
  }

  template <class Method, class Derived>
  static auto bind(Method Derived::*& method, TypedTool& self) {
    return std::bind_front(method, &dynamic_cast<Derived&>(self));
  }

  std::string name_;
  std::string description_;
  boost::json::object schema_;
  std::function<boost::asio::awaitable<ToolOutput>(TypedTool&, boost::json::object, AgentContext&)> handler_;
};

/// Makes a tool from a function, a lambda or a coroutine. Give one `arg` for each parameter, in order, except for an
/// `AgentContext&`. The callable lives as long as the tool and its calls, and may run on several threads at once.
/// Throws `Error` with `invalid_config` for a repeated name, a bad pattern, constraints that no value can meet, or a
/// default that breaks them.
template <class Callable, class... Args>
Tool make_tool(std::string name, std::string description, Callable callable, const Args&... args) {
  static_assert(!std::is_member_pointer_v<Callable>,
                "libagent: call a member function from a lambda, or derive from TypedTool");
  return std::make_shared<TypedTool>(std::move(name), std::move(description), std::move(callable), args...);
}

}  // namespace libagent
