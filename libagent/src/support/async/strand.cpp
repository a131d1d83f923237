#include "support/async/strand.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/system_executor.hpp>
#include <boost/asio/thread_pool.hpp>

namespace libagent::detail {

using ContextExecutor = asio::io_context::executor_type;

asio::any_io_executor ensure_strand(const asio::any_io_executor& executor) {
  // A strand of the concrete type fits inside `any_io_executor`, so copying it does not allocate.
  if (const auto* plain = executor.target<ContextExecutor>()) return asio::make_strand(*plain);
  // Asio has no property that identifies a strand, but the type names of all strands start with the template's name.
  static const std::string_view name = typeid(asio::strand<ContextExecutor>).name();
  static const std::string_view prefix = name.substr(0, name.find("strand") + sizeof "strand");
  if (std::string_view(executor.target_type().name()).starts_with(prefix)) return executor;
  return asio::make_strand(executor);
}

asio::any_io_executor get_io_executor(const asio::any_io_executor& executor) {
  if (const auto* strand = executor.target<asio::strand<ContextExecutor>>()) return strand->get_inner_executor();
  if (executor.target<ContextExecutor>() != nullptr) return executor;
  if (const auto* strand = executor.target<asio::strand<asio::any_io_executor>>()) {
    return get_io_executor(strand->get_inner_executor());
  }
  // Properties are part of an executor's type. Work tracking in a pooled socket would also block `io_context::run`.
  asio::any_io_executor plain =
      asio::prefer(executor, asio::execution::outstanding_work_t::untracked, asio::execution::blocking_t::possibly,
                   asio::execution::relationship_t::fork);
  if (const auto* strand = plain.target<asio::strand<ContextExecutor>>()) return strand->get_inner_executor();
  if (const auto* strand = plain.target<asio::strand<asio::thread_pool::executor_type>>())
    return strand->get_inner_executor();
  if (const auto* strand = plain.target<asio::strand<asio::system_executor>>()) return strand->get_inner_executor();
  return plain;
}

}  // namespace libagent::detail
