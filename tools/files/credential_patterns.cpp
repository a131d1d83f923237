#include "files/credential_patterns.hpp"

#include <libagent/core/text.hpp>

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string>

namespace libagent::files {
namespace {

// Each alternative matches the end of a path, from the start of a name.
constexpr const char* credential_paths =
    // Environment files.
    R"([^/]*\.env#?|\.env[._-][^/]*|\.envrc|\.flaskenv|\.dev\.vars(\.[^/]*)?|proc/.*/environ)"
    // Private keys, keystores and password databases.
    R"(|id_(rsa|dsa|ecdsa|ed25519)([_-][^/.]*)?|ssh_host_[^/]*_key)"
    R"(|[^/]*\.(pem|key|ppk|p8|pk8|p12|pfx|pkcs12|jks|jceks|bks|keystore|keytab|kdbx|keychain(-db)?))"
    R"(|(\.ssh|\.gnupg|\.password-store|\.local/share/keyrings|run/secrets)/.*)"
    // Logins to servers, databases and package registries.
    R"(|[._]netrc|\.(pgpass|pg_service\.conf|my\.cnf|mylogin\.cnf|htpasswd|git-credentials|authinfo)|pgpass\.conf)"
    R"(|\.(npmrc|yarnrc\.yml|pypirc|dockercfg)|\.docker/config\.json|(\.?composer|containers)/auth\.json)"
    R"(|\.(gem|cargo)/credentials(\.toml)?|\.m2/settings(-security)?\.xml|\.gradle/gradle\.properties)"
    R"(|\.config/(gh/hosts\.yml|hub|git/credentials)|(\.cache/|\.)huggingface/(token|stored_tokens)|etc/g?shadow-?)"
    // Cloud providers and clusters.
    R"(|\.aws/(credentials|config|(sso|cli)/cache/.*)|\.config/gcloud/.*|\.(s3cfg|boto|databrickscfg))"
    R"(|\.azure/(accessTokens|msal_token_cache|service_principal_entries)\.[^/]*)"
    R"(|\.kube/config[^/]*|([^/]*[._-])?kubeconfig(\.(ya?ml|json|conf))?|rclone\.conf|\.vault[_-](token|pass(word)?))"
    R"(|[^/]*(service[_-]?account([_-][^/.]*|key)?|adminsdk[^/]*|credentials)\.json|client_secret[^/]*\.json)"
    R"(|[^/]*\.tfstate|\.terraformrc|credentials\.tfrc\.json|\.?secrets\.(json|ya?ml|toml))";

// Backup copies, and the swap files of editors.
constexpr const char* backup_suffixes = R"((~|\.(bak|backup|old|orig|save|swp|\d+))*)";

// Names that match `credential_paths` but are templates or public by convention. Their content is still checked.
constexpr const char* public_names =
    R"(([^/]*[._-])?(example|sample|template|tmpl|tpl|dist|defaults?|schema)\.env)"
    R"(|\.(env|dev\.vars)([._-][^/]*)?[._-](example|sample|template|tmpl|tpl|dist|defaults?|schema)(\.(txt|md))?)"
    R"(|\.env\.d\.ts|[^/]*\.pub|([^/]*[._-])?(pub|public)([_-]?key)?\.(pem|key))"
    R"(|([^/]*[._-])?(ca|cacerts?|ca-bundle|certs?|certificate|crt|chain|fullchain)\.pem)";

// `expression` is tried only on content that has `literal`, which is much faster to search for.
struct ContentPattern {
  ContentPattern(std::string_view required_literal, const char* pattern)
      : literal(required_literal), expression(pattern, RE2::Latin1) {}

  std::string_view literal;
  RE2 expression;
};

}  // namespace

bool is_credential_path(std::string_view absolute_path) {
  // Never destroyed, because an abandoned call may still run while the process exits.
  static const auto* const credential_expression =
      new RE2(std::string("(?is)/(?:") + credential_paths + ")" + backup_suffixes + "$");
  static const auto* const public_expression = new RE2(std::string("(?is)/(?:") + public_names + ")$");
  const std::string path = to_valid_utf8(std::string(absolute_path));
  return RE2::PartialMatch(path, *credential_expression) && !RE2::PartialMatch(path, *public_expression);
}

bool has_credential_content(std::string_view head) {
  static const auto* const patterns = new std::array<ContentPattern, 7>{{
      // A PEM or PGP header at the start, or followed by key data. Source code that only names the header is readable.
      {"PRIVATE KEY", R"(\A\s*-----BEGIN [A-Z0-9 ]*PRIVATE KEY)"
                      R"(|BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-+(\s|\\+[rn]|[A-Za-z-]+: [^\n\\]*)*[A-Za-z0-9+/]{32})"},
      {"PuTTY-User-Key-File-", R"(\APuTTY-User-Key-File-\d)"},
      {"AGE-SECRET-KEY-1", R"(AGE-SECRET-KEY-1[0-9A-Z]{58})"},
      // Google's key files, kubeconfig files, and a Git configuration with a token.
      {"\"private_key\"", R"((?s)\A\s*\{.*"type"\s*:\s*"service_account")"},
      {"\"refresh_token\"", R"((?s)\A\s*\{.*"type"\s*:\s*"authorized_user")"},
      {"current-context:", R"((?m)^\s+(client-key-data|token|password): +["']?[\w+/.-]{8})"},
      {"http",
       R"((?is)\A(\s*[#;][^\n]*)*\s*\[[^\]\n]+\].*?(\bextraheader\s*=|\burl\s*=\s*https?://([^/\s:@]+:[^/\s@]+|[\w-]{20,})@))"
       R"(|(?im)^\[url "https?://([^/\s:@]+:[^/\s@]+|[\w-]{20,})@)"},
  }};
  return std::ranges::any_of(*patterns, [&](const ContentPattern& pattern) {
    return ::memmem(head.data(), head.size(), pattern.literal.data(), pattern.literal.size()) != nullptr &&
           RE2::PartialMatch({head.data(), head.size()}, pattern.expression);
  });
}

}  // namespace libagent::files
