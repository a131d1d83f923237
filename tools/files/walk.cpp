#include "files/walk.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <dirent.h>

namespace libagent::files {
namespace {

constexpr std::size_t max_directory_entries = 100000;
constexpr std::size_t directory_buffer_bytes = 8192;

// Consumes one `dirent64` record of `records`.
std::string_view take_entry_name(std::string_view& records) {
  decltype(dirent64::d_reclen) record_size = 0;
  std::memcpy(&record_size, &records[offsetof(dirent64, d_reclen)], sizeof record_size);
  const std::string_view name = &records[offsetof(dirent64, d_name)];
  records.remove_prefix(record_size);
  return name;
}

// Takes `directory` by value, so that it is closed before its subdirectories are opened.
std::vector<std::string> read_names(const Walk& walk, const std::string& path, OpenFile directory) {
  std::vector<std::string> names;
  std::string buffer(directory_buffer_bytes, '\0');
  while (const auto size = directory.descriptor.read_directory(buffer)) {
    if (size < 0) {
      walk.findings.add_skipped(make_errno_error(path));
      break;
    }
    walk.call.check_stop();
    for (std::string_view records(buffer.data(), static_cast<std::size_t>(size)); !records.empty();) {
      const std::string_view name = take_entry_name(records);
      if (name == "." || name == "..") continue;
      if (names.size() == max_directory_entries) {
        walk.findings.add_skipped({FileProblem::too_large, path,
                                   "has over " + std::to_string(names.size()) + " entries; the rest were skipped"});
        return names;
      }
      names.emplace_back(name);
    }
  }
  return names;
}

std::optional<OpenFile> try_open_entry(const Walk& walk, const std::string& path) {
  try {
    return walk.call.root.open(path);
  } catch (const FileError& error) {
    if (walk.glob.matches(path)) {
      walk.on_open_error(path, error);
    } else if (walk.recursive) {
      walk.findings.add_skipped(error);  // It may be a directory with matches.
    }
    return std::nullopt;
  }
}

}  // namespace

void Walk::visit_directory(const std::string& path, OpenFile directory) const {
  const std::string prefix = path.empty() || path == "." || path == "./" ? "" : path + (path.ends_with('/') ? "" : "/");
  std::vector<std::string> names = read_names(*this, path, std::move(directory));
  std::ranges::sort(names);
  for (const auto& name : names) {
    if (findings.is_full()) return;
    call.check_stop();
    const std::string child = prefix + name;
    auto file = try_open_entry(*this, child);
    if (!file) continue;
    if (glob.matches(child)) on_entry(child, *file);
    if (recursive && file->is_directory && !file->is_link && name != ".git") visit_directory(child, std::move(*file));
  }
}

}  // namespace libagent::files
