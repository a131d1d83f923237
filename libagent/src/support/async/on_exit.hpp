#pragma once

#include "support/namespace.hpp"

#include <utility>

namespace libagent::detail {

/// Calls a function at the end of its scope. Unlike a `catch`, it also runs when a coroutine is freed with its context.
template <class Function>
class OnExit {
 public:
  explicit OnExit(Function function) : function_(std::move(function)) {}
  OnExit(const OnExit&) = delete;
  OnExit& operator=(const OnExit&) = delete;
  ~OnExit() { function_(); }

 private:
  Function function_;
};

}  // namespace libagent::detail
