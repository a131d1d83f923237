#pragma once

#include <memory>
#include <type_traits>
#include <typeindex>
#include <utility>
#include <vector>

namespace libagent {

/// Objects that the host gives a run's tools, such as the user or a database handle: at most one of each type.
class Dependencies {
 public:
  /// Keeps a copy of `value`.
  template <class T>
  void provide(T value) {
    provide(std::make_shared<T>(std::move(value)));
  }

  /// Shares `*value`, which tools then ask for as `T`.
  template <class T>
  void provide(std::shared_ptr<T> value) {
    entries_.emplace_back(typeid(T*), std::const_pointer_cast<std::remove_const_t<T>>(std::move(value)));
  }

  /// Null if there is none. What was provided as const is found only as const.
  template <class T>
  T* find() const {
    void* found = lookup(typeid(T*));
    return static_cast<T*>(found != nullptr ? found : lookup(typeid(std::remove_const_t<T>*)));
  }

  /// Throws `Error` with `invalid_config`, naming the type, if there is none.
  template <class T>
  T& get() const {
    T* const found = find<T>();
    if (found == nullptr) throw_missing(typeid(T));
    return *found;
  }

 private:
  void* lookup(std::type_index type) const;
  [[noreturn]] static void throw_missing(std::type_index type);

  std::vector<std::pair<std::type_index, std::shared_ptr<void>>> entries_;
};

}  // namespace libagent
