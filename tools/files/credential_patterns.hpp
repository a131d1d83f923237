#pragma once

#include <string_view>

/// Recognises credential files. Does no I/O.
namespace libagent::files {

/// Whether a regular file at `absolute_path` usually contains credentials. Ignores letter case.
bool is_credential_path(std::string_view absolute_path);

/// Whether a file that starts with `head` contains a private key or a similar credential, whatever its name.
bool has_credential_content(std::string_view head);

}  // namespace libagent::files
