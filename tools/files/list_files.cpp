#include "files/walk.hpp"

namespace libagent::files {

std::string list_files(const Call& call, const std::string& path, const std::string& glob, bool recursive) {
  OpenFile directory = call.root.open(path);
  if (!directory.is_directory) throw FileError(FileProblem::wrong_kind, path, "is a file, not a folder");
  Findings findings(call.options);
  const auto add_entry = [&](const std::string& name, const OpenFile& file) {
    if (file.is_directory) {
      findings.add_line(name + "/");
    } else if (call.credential_filter.is_excluded(file, "")) {
      findings.add_line(name + " (credential file, excluded)");
    } else {
      findings.add_line(name + " (" + std::to_string(file.size) + " bytes)");
    }
  };
  const auto add_unreadable = [&](const std::string& name, const FileError& /*error*/) {
    findings.add_line(name + " (cannot be read)");
  };
  Walk{call, Glob(glob), recursive, findings, add_entry, add_unreadable}.visit_directory(path, std::move(directory));
  return findings.format_result("No files.");
}

}  // namespace libagent::files
