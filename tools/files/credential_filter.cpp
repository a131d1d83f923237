#include "files/credential_filter.hpp"

#include "files/credential_patterns.hpp"

#include <algorithm>

namespace libagent::files {

CredentialFilter::CredentialFilter(const Root& root, const std::vector<std::string>& allowed_globs)
    : root_prefix_((root.get_canonical_path() / "").string()) {
  for (const std::string& glob : allowed_globs) {
    const auto make_error = [&](const std::string& reason) {
      return Error(ErrorCode::invalid_config,
                   ("allowed_credential_files: the glob '" + glob).append("' ").append(reason));
    };
    if (glob.empty()) throw make_error("is empty; use '*' to allow every file");
    if (glob.starts_with('/')) throw make_error("must be relative to the root");
    try {
      allowed_globs_.emplace_back(glob);
    } catch (const ToolError&) {
      throw make_error("has an invalid bracket or brace expression");
    }
  }
}

bool CredentialFilter::is_excluded(const OpenFile& file, std::string_view head) const {
  const auto matches_file = [&](const Glob& glob) { return glob.matches(file.resolved_path); };
  if (std::ranges::any_of(allowed_globs_, matches_file)) return false;
  const auto is_credential = [&](const std::string& path) { return is_credential_path(root_prefix_ + path); };
  return is_credential(file.resolved_path) || std::ranges::any_of(file.link_paths, is_credential) ||
         (!head.empty() && has_credential_content(head));
}

}  // namespace libagent::files
