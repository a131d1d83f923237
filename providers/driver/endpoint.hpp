#pragma once

#include "support/http/host_headers.hpp"

#include <libagent/net/url.hpp>
#include <libagent/providers/make_llm.hpp>

namespace libagent::detail {

/// Where a provider's requests go and how they are signed, from its row, the options and the environment.
struct Endpoint {
  /// Throws `Error` with `invalid_config`.
  Endpoint(const Provider& provider, const LLMOptions& options);

  /// The request target for a codec's path.
  std::string target(std::string_view codec_path) const;

  /// Appends `item` to the comma-separated value of the header `name`, which is in lower case.
  void append_header_item(const std::string& name, const std::string& item);

  Url url;
  Secret key;
  std::string key_header;
  std::string key_prefix;
  HostHeaders headers;    ///< All but the key's.
  bool sends_key = true;  ///< False if the caller's own header replaces it.
};

/// Without the white space that a key read from a file ends in.
Secret trimmed_key(std::string_view key);

}  // namespace libagent::detail
