#pragma once

#include <libagent/store/in_memory.hpp>
#include <libagent/store/postgresql.hpp>
#include <libagent/store/sqlite.hpp>

#include <optional>

// Linking a component defines its macro, so parts of one program may see different sets. Each set has a namespace, and
// so a function, of its own.
#if defined(LIBAGENT_WITH_SQLITE) && defined(LIBAGENT_WITH_POSTGRESQL)
#define LIBAGENT_LINKED_STORES with_both_sql_stores
#elif defined(LIBAGENT_WITH_SQLITE)
#define LIBAGENT_LINKED_STORES with_sqlite_store
#elif defined(LIBAGENT_WITH_POSTGRESQL)
#define LIBAGENT_LINKED_STORES with_postgresql_store
#else
#define LIBAGENT_LINKED_STORES with_no_sql_store
#endif

namespace libagent {

/// The path in a `sqlite:` URL, as a view of `url`, without its parameters unless a file has the whole name.
/// Returns `std::nullopt` for any other URL.
std::optional<std::string_view> sqlite_path(std::string_view url);

namespace detail {

struct LinkedStores {
  Memory (*sqlite)(const std::string&) = nullptr;
  Memory (*postgresql)(const std::string&) = nullptr;
};

Memory open_linked_store(std::string_view url, LinkedStores linked);

}  // namespace detail

inline namespace LIBAGENT_LINKED_STORES {

/// Opens `memory:`, `memory:?max_bytes=N`, `sqlite:PATH` or `postgresql://...`, with default options. Throws `Error`
/// with `invalid_config` for any other URL, and for a store whose component the calling code does not link.
inline Memory open_memory(std::string_view url) {
  detail::LinkedStores linked;
#ifdef LIBAGENT_WITH_SQLITE
  linked.sqlite = open_sqlite_store;
#endif
#ifdef LIBAGENT_WITH_POSTGRESQL
  linked.postgresql = open_postgresql_store;
#endif
  return detail::open_linked_store(url, linked);
}

}  // namespace LIBAGENT_LINKED_STORES
}  // namespace libagent

#undef LIBAGENT_LINKED_STORES
