#include "support/http/credentials.hpp"

#include <libagent/core/json.hpp>
#include <libagent/core/text.hpp>
#include <libagent/net/http_client.hpp>
#include <libagent/tools/http_auth.hpp>

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <charconv>
#include <set>

namespace libagent {
namespace {

// JSON writers differ in what they escape: Gson writes '=' as \u003d, and .NET '+' as \u002B.
std::string without_needless_escapes(std::string_view text) {
  std::string plain;
  for (auto at = text.find("\\u00"); at != std::string_view::npos && at + 6 <= text.size(); at = text.find("\\u00")) {
    unsigned code = 0;
    std::from_chars(text.data() + at + 4, text.data() + at + 6, code, 16);
    const bool needless = code >= ' ' && code <= '~' && code != '"' && code != '\\';
    plain += text.substr(0, needless ? at : at + 4);
    if (needless) plain += static_cast<char>(code);
    text.remove_prefix(at + (needless ? 6 : 4));
  }
  return plain.append(text);
}

}  // namespace

HttpAuth HttpAuth::header(std::string name, const Secret& value) {
  // A key that was read from a file often ends in a line break.
  const std::string_view sent = trim(value.reveal());
  check_header(name, sent);
  if (sent.empty()) throw Error(ErrorCode::invalid_config, "the key for the header '" + name + "' is empty");
  HttpAuth auth;
  auth.name_ = std::move(name);
  auth.value_ = sent;
  auth.hide(sent);
  // A server may echo the credential of "Scheme credential" by itself.
  if (const auto space = sent.find(' '); space != std::string_view::npos) auth.hide(trim(sent.substr(space)));
  return auth;
}

HttpAuth HttpAuth::bearer(const Secret& token) {
  const std::string_view sent = trim(token.reveal());
  if (sent.empty()) throw Error(ErrorCode::invalid_config, "the bearer token is empty");
  return header("Authorization", "Bearer " + std::string(sent));
}

HttpAuth HttpAuth::basic(std::string_view user, const Secret& password) {
  if (user.find(':') != std::string_view::npos || (user.empty() && password.empty())) {
    throw Error(ErrorCode::invalid_config, "basic authentication needs a user name without ':', or a password");
  }
  HttpAuth auth =
      header("Authorization", "Basic " + base64_encode(std::string(user).append(":").append(password.reveal())));
  auth.hide(key_of_login(user, password.reveal()));
  return auth;
}

void HttpAuth::hide(std::string_view credential) {
  std::string quoted;
  append_json_string(quoted, credential);
  const std::string escaped = quoted.substr(1, quoted.size() - 2);
  const std::set<std::string> forms{std::string(credential), percent_encode(credential), escaped,
                                    boost::algorithm::replace_all_copy(escaped, "/", "\\/")};
  spellings_.insert(spellings_.end(), forms.begin(), forms.end());
  std::ranges::sort(spellings_, std::greater(), [](const Secret& spelling) { return spelling.reveal().size(); });
}

std::string HttpAuth::erase_from(std::string text) const {
  const auto erased = [this](std::string from) {
    for (const Secret& spelling : spellings_) from = spelling.erase_from(std::move(from));
    return from;
  };
  text = erased(std::move(text));
  if (spellings_.empty() || text.find("\\u00") == std::string::npos) return text;
  const std::string plain = without_needless_escapes(text);
  std::string cleared = erased(plain);
  return cleared == plain ? text : cleared;
}

std::string HttpAuth::erase_from_cut(std::string text) const {
  text = erase_from(std::move(text));
  std::size_t begun = 0;
  for (const Secret& spelling : spellings_) {
    std::string_view start = spelling.reveal();
    while (!text.ends_with(start)) start.remove_suffix(1);
    begun = std::max(begun, start.size());
  }
  text.resize(text.size() - begun);
  return text;
}

}  // namespace libagent
