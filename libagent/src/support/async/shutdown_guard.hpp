#pragma once

#include "support/namespace.hpp"

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/execution_context.hpp>

#include <mutex>

namespace libagent::detail {

/// Lets other threads use objects of the type `Object` until their execution context begins to be destroyed, when Asio
/// empties its queues without their locks.
///
/// Services shut down newest first, so call `get_instance` only after making such an object, and with it the services
/// that it needs. The reference is valid until the context has freed its handlers.
template <class Object>
class ShutdownGuard final : public boost::asio::execution_context::service {
 public:
  using key_type = ShutdownGuard;
  explicit ShutdownGuard(boost::asio::execution_context& context) : service(context) {}

  static ShutdownGuard& get_instance(const boost::asio::any_io_executor& executor) {
    return boost::asio::use_service<ShutdownGuard>(boost::asio::query(executor, boost::asio::execution::context));
  }

  void cancel(Object& object) {
    const std::scoped_lock lock(mutex_);
    if (!shut_down_) object.cancel();
  }

 private:
  void shutdown() override {
    const std::scoped_lock lock(mutex_);
    shut_down_ = true;
  }

  std::mutex mutex_;
  bool shut_down_ = false;
};

}  // namespace libagent::detail
