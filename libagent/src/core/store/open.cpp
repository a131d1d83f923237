#include <libagent/core/error.hpp>
#include <libagent/store/open.hpp>

#include <charconv>
#include <filesystem>

namespace libagent {
namespace {

bool skip_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

Memory open_in_memory(std::string_view options) {
  if (options.empty()) return make_in_memory_store();
  if (skip_prefix(options, "?max_bytes=")) {
    std::size_t max_bytes = 0;
    const char* const end = options.data() + options.size();
    if (std::from_chars(end - options.size(), end, max_bytes).ptr == end && max_bytes > 0) {
      return make_in_memory_store(max_bytes);
    }
  }
  throw Error(ErrorCode::invalid_config, "only ?max_bytes=N may follow memory:, with N a whole number above 0");
}

Memory open_component(Memory (*open)(const std::string&), const std::string& component, std::string_view where) {
  if (open != nullptr) return open(std::string(where));
  throw Error(ErrorCode::invalid_config, "this store needs a component: find_package(libagent COMPONENTS " + component +
                                             "), and link libagent::" + component + " to the code that opens it");
}

struct SqliteUrl {
  std::string_view path;
  std::optional<std::string_view> parameters{};
};

// A '?' starts the parameters, unless it is in the name of a file or a directory that exists.
std::optional<SqliteUrl> parse_sqlite_url(std::string_view url) {
  if (!skip_prefix(url, "sqlite://") && !skip_prefix(url, "sqlite:")) return std::nullopt;
  for (auto index = url.find('?'); index != std::string_view::npos; index = url.find('?', index + 1)) {
    const auto is_existing_prefix = [&](std::size_t size) {
      std::error_code ignored;
      return std::filesystem::exists(url.substr(0, size), ignored);
    };
    if (!is_existing_prefix(url.find('/', index))) return SqliteUrl{url.substr(0, index), url.substr(index + 1)};
  }
  return SqliteUrl{url};
}

Memory open_sqlite_url(const SqliteUrl& url, const detail::LinkedStores& linked) {
  // The parameters are not quoted, because one may be a key.
  if (url.parameters && *url.parameters != "mode=rwc") {
    throw Error(ErrorCode::invalid_config,
                "a sqlite: URL accepts no parameter but ?mode=rwc; to set options, or to create a file whose name has "
                "a '?', call open_sqlite_store");
  }
  return open_component(linked.sqlite, "sqlite", url.path);
}

}  // namespace

std::optional<std::string_view> sqlite_path(std::string_view url) {
  const auto parsed = parse_sqlite_url(url);
  if (!parsed) return std::nullopt;
  return parsed->path;
}

Memory detail::open_linked_store(std::string_view url, LinkedStores linked) {
  if (url.starts_with("postgresql://") || url.starts_with("postgres://")) {
    return open_component(linked.postgresql, "postgresql", url);
  }
  if (const auto parsed = parse_sqlite_url(url)) return open_sqlite_url(*parsed, linked);
  if (skip_prefix(url, "memory://") || skip_prefix(url, "memory:")) return open_in_memory(url);
  // Any part of a URL that is not understood may be a password, so none is quoted.
  throw Error(ErrorCode::invalid_config, "a store's URL must be memory:, sqlite:PATH or postgresql://...");
}

}  // namespace libagent
