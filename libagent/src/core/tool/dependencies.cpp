#include "support/tool/failure.hpp"

#include <libagent/core/dependencies.hpp>

#include <boost/core/demangle.hpp>

namespace libagent {

void* Dependencies::lookup(std::type_index type) const {
  void* latest = nullptr;
  for (const auto& [provided, value] : entries_) {
    if (provided == type) latest = value.get();
  }
  return latest;
}

void Dependencies::throw_missing(std::type_index type) {
  throw MissingDependency("the run was given no dependency of type " + boost::core::demangle(type.name()));
}

}  // namespace libagent
