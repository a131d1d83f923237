#include "files/root.hpp"

#include "files/isolated_thread.hpp"

#include <libagent/core/text.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <system_error>

namespace libagent {

FileError::FileError(FileProblem problem, std::string_view path, std::string_view reason)
    : ToolError("'" + printable(to_valid_utf8(clip(std::string(path), 512))) + "' " + std::string(reason) + "."),
      problem_(problem) {}

namespace files {
namespace {

constexpr std::size_t max_link_count = 40;
constexpr std::size_t max_directory_depth = 64;

FileError make_outside_root_error(std::string_view path) {
  return {FileProblem::forbidden, path, "is forbidden: it leads outside the root folder"};
}

std::vector<std::string> split_path(const std::filesystem::path& path) {
  std::vector<std::string> names;
  for (const auto& name : path.relative_path()) {
    if (!name.empty() && name != ".") names.push_back(name.string());
  }
  return names;
}

struct PathEntry {
  IsolatedDescriptor descriptor;
  std::string name;
  struct statx status{};
};

PathEntry open_entry(int directory, const std::string& name, int flags, std::string_view requested_path) {
  IsolatedDescriptor descriptor(directory, name, flags | O_NOFOLLOW | O_CLOEXEC);
  struct statx status{};
  if (descriptor.get() < 0 || descriptor.get_status(status) != 0) throw make_errno_error(requested_path);
  return {std::move(descriptor), name, status};
}

std::string read_link_target(const IsolatedDescriptor& link, std::string_view requested_path) {
  std::array<char, PATH_MAX> target{};
  const auto size = link.read_link(target);
  if (size < 0) throw make_errno_error(requested_path);
  return {target.data(), static_cast<std::size_t>(size)};
}

void push_directory(std::vector<PathEntry>& directories, PathEntry entry, std::string_view requested_path) {
  if (!S_ISDIR(entry.status.stx_mode)) throw FileError(FileProblem::missing, requested_path, "does not exist");
  if (directories.size() == max_directory_depth) {
    throw FileError(FileProblem::unreadable, requested_path, "is nested too deeply");
  }
  directories.push_back(std::move(entry));
}

void require_file_or_directory(const PathEntry& entry, std::string_view requested_path) {
  if (S_ISREG(entry.status.stx_mode) || S_ISDIR(entry.status.stx_mode)) return;
  throw FileError(FileProblem::wrong_kind, requested_path, "is not a regular file or a folder");
}

// The path of `name` in the last of `directories`, followed by the names on the stack `pending`.
std::string join_path(const std::vector<PathEntry>& directories, const std::string& name,
                      const std::vector<std::string>& pending) {
  std::string path;
  for (const PathEntry& directory : directories) path.append(directory.name).append("/");
  path += name;
  std::ranges::for_each(pending.rbegin(), pending.rend(),
                        [&](const std::string& next) { path.append("/").append(next); });
  return pending.empty() ? path : std::filesystem::path(path).lexically_normal().string();
}

}  // namespace

FileError make_errno_error(std::string_view path) {
  const int code = errno;
  if (code == ENOENT || code == ENOTDIR || code == ENAMETOOLONG) return {FileProblem::missing, path, "does not exist"};
  if (code == EACCES || code == EPERM) return {FileProblem::forbidden, path, "is forbidden: permission denied"};
  return {FileProblem::unreadable, path, "cannot be read: " + std::generic_category().message(code)};
}

Root::Root(const std::string& directory) : descriptor_(::open(directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {
  std::error_code error(descriptor_.get() < 0 ? errno : 0, std::generic_category());
  const auto make_error = [&](const std::string& reason) {
    return Error(ErrorCode::invalid_config, "cannot open the folder '" + directory + "': " + reason);
  };
  if (!error) absolute_paths_.push_back(std::filesystem::canonical(directory, error));
  if (!error) absolute_paths_.push_back(std::filesystem::absolute(directory, error));
  if (error) throw make_error(error.message());
  try {
    // O_PATH checks no read permission. This also detects a system without private descriptor tables.
    run_isolated([this] {
      const IsolatedDescriptor readable(descriptor_.get(), ".", O_RDONLY);
      if (readable.get() < 0) throw std::system_error(errno, std::generic_category());
    });
  } catch (const std::system_error& failure) {
    throw make_error(failure.what());
  }
}

void Root::run_isolated(const std::function<void()>& work) const { run_on_isolated_thread(descriptor_.get(), work); }

bool Root::push_names(std::string_view path, std::vector<std::string>& pending, std::string_view requested_path) const {
  const auto names = split_path(path);
  if (!path.starts_with('/')) {
    pending.insert(pending.end(), names.rbegin(), names.rend());
    return false;
  }
  for (const auto& root_path : absolute_paths_) {
    const auto root_names = split_path(root_path);
    const auto [root_rest, rest] = std::ranges::mismatch(root_names, names);
    if (root_rest != root_names.end()) continue;
    pending.insert(pending.end(), names.rbegin(), std::make_reverse_iterator(rest));
    return true;
  }
  throw make_outside_root_error(requested_path);
}

OpenFile Root::open(std::string_view path) const {
  if (path.size() >= PATH_MAX || path.find('\0') != std::string_view::npos) {
    throw FileError(FileProblem::forbidden, path, "is forbidden: it is too long, or holds a null character");
  }
  std::vector<std::string> pending;
  std::vector<PathEntry> directories;
  std::vector<std::string> link_paths;
  bool is_link = false;
  const auto open_name = [&](const std::string& name, int flags) {
    return open_entry(directories.empty() ? descriptor_.get() : directories.back().descriptor.get(), name, flags, path);
  };
  const auto open_for_reading = [&](const std::string& name) {
    // The name may have become a FIFO since it was examined, so the open must not block, and the type is checked again.
    PathEntry entry = open_name(name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    require_file_or_directory(entry, path);
    return OpenFile{.descriptor = std::move(entry.descriptor),
                    .is_directory = S_ISDIR(entry.status.stx_mode),
                    .size = static_cast<std::size_t>(entry.status.stx_size),
                    .is_link = is_link,
                    .resolved_path = join_path(directories, name, pending),
                    .link_paths = std::move(link_paths)};
  };
  push_names(path, pending, path);
  while (!pending.empty()) {
    const std::string name = std::move(pending.back());
    pending.pop_back();
    if (name == "..") {
      if (directories.empty()) throw make_outside_root_error(path);
      directories.pop_back();
      continue;
    }
    // O_PATH examines a device or a FIFO without opening it.
    PathEntry entry = open_name(name, O_PATH);
    if (S_ISLNK(entry.status.stx_mode)) {
      link_paths.push_back(join_path(directories, name, pending));
      if (link_paths.size() > max_link_count) {
        throw FileError(FileProblem::unreadable, path, "has too many symbolic links");
      }
      is_link = is_link || pending.empty();
      if (push_names(read_link_target(entry.descriptor, path), pending, path)) directories.clear();
    } else if (pending.empty()) {
      require_file_or_directory(entry, path);
      return open_for_reading(name);
    } else {
      push_directory(directories, std::move(entry), path);
    }
  }
  return open_for_reading(".");
}

}  // namespace files
}  // namespace libagent
