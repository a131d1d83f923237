// Classifies names by their words. An ambiguous name counts as a credential, because a leak is worse than a redacted
// setting.

#include "support/text/secret_names.hpp"

#include <libagent/core/secret.hpp>
#include <libagent/core/text.hpp>

#include <re2/re2.h>

#include <string>

namespace libagent::detail {
namespace {

// The patterns match a name in the form that `normalize_name` returns.

// Credentials that the patterns below would classify as settings. API_KEY_EMAIL is the key of the email service.
constexpr const char* credential_exceptions =
    R"((?:secret ur[il]|(?:slack|discord|teams)(?: \w+)? webhook(?: ur[il])?|redis cache key|auth session id)"
    R"(|(?:(?:api|secret|access) ?(?:key|token)|auth ?token|password))"
    R"( (?:email|backend|bucket|provider|model|domain|location|address|host|region))$)";

// Phrases that contain a credential word but do not denote a credential. They are removed first.
constexpr const char* non_credential_phrases =
    R"(\b(?:(?:mon|don|tur|hoc|joc|whis|hot)keys?|turnkey|valkey)"
    R"(|(?:by|com|encom|over|sur|tres|under|multi|ask|last|low|high|band|render)pass)"
    R"(|(?:first|second|single|multi|two|render|low|high|band|must) pass|pass (?:through|thru|rate|env|threshold))"
    R"(|tokeni[sz]\w*|tokenomics|secretar\w*|secretion|secrets? ?manager|passwordless|[a-z]*key ?(?:vault|space)s?)"
    R"(|(?:partition|sort|range|shard|sharding|row|foreign|cache|idempotency|dedup|deduplication|object|issue)"
    R"(|public|pub|authorized|(?:jira|sonar|sonarqube) project|confluence space) ?keys?)"
    R"(|(?:max|min|num|total|input|output|prompt|completion|context|chunk|budget|thinking|reasoning)(?: \w+)? ?tokens)"
    R"(|tokens per|(?:next|next ?page|continuation|bos|eos|pad|unk|stop) ?token)\b)";

// Words that commonly follow a credential word without a separator, as in KEYDATA and AUTHCODE.
constexpr const char* joined_suffixes =
    R"((?:s|id|data|pair|val|value|str|string|text|hash|hex|b|base|pem|json|blob|code|phrase|pass|pwd|header|info)"
    R"(|material|content|contents|seed|salt|jar|prod|production|dev|test|live|staging|old|new|v)"
    R"(|store|file|tab|set|config)*)";

// Last words that make the value a setting of a credential instead of the credential.
constexpr const char* setting_suffixes =
    R"((?:file|path|dir|url|uri|endpoint|name|\b(?:files|paths|directory|folder|location|sock|socket|urls|uris|host)"
    R"(|hosts|port|address|addr|domain|origin|origins|region|names|label|alias|arn|model|type|kind|format|encoding)"
    R"(|method|methods|mode|mechanism|scheme|strategy|provider|providers|backend|algorithm|alg|issuer|audience|scope)"
    R"(|scopes|realm|policy|prefix|suffix|separator|delimiter|pattern|regex|field|column|table|bucket|namespace|ttl)"
    R"(|timeout|expiry|expiration|expires|expires in|lifetime|duration|interval|age|seconds|minutes|hours|days|limit)"
    R"(|budget|count|length|size|bits|enabled|disabled|required|level|version|command|cmd|helper|email))$)";

// Further last words that are settings only after `auth` or `cookie`: API_KEY_SERVER may be the server's key.
constexpr const char* auth_setting_suffixes =
    R"(\b(?:user|id|server|service|source|db|database|tenant|project|client|group|groups|role|roles|plugin)$)";

// Never destroyed, because a host's static object may classify a name during exit. Latin-1 accepts any bytes.
const RE2& compile_pattern(std::string_view pattern) { return *new RE2(std::string(pattern), RE2::Latin1); }

// Returns the words in lower case, separated by single spaces. Digits, punctuation and camel case end a word.
std::string normalize_name(std::string_view name) {
  static const RE2& word_boundary = compile_pattern("([a-z])([A-Z])|([A-Z])([A-Z][a-z]{2})");
  static const RE2& separators = compile_pattern("[^A-Za-z]+");
  static const RE2& product_names = compile_pattern("(?i)auth0|1password");
  std::string words(name);
  RE2::GlobalReplace(&words, product_names, " product ");
  RE2::GlobalReplace(&words, word_boundary, R"(\1\3 \2\4)");
  RE2::GlobalReplace(&words, separators, " ");
  return lower_case(trim(words));
}

std::string remove_non_credential_phrases(std::string words) {
  static const RE2& phrases = compile_pattern(non_credential_phrases);
  RE2::GlobalReplace(&words, phrases, "other");
  return words;
}

bool has_credential_word(const std::string& words) {
  static const RE2& pattern = compile_pattern(
      std::string(R"(token|secret|password|passwd|pass ?phrase|pass ?code|pass word|credential|mnemonic)"
                  R"(|(?:api|access|private|priv|master|license|signing|encryption)key|(?:key|pass|pwd|pswd))") +
      joined_suffixes + R"(\b|\b(?:(?:github|gitlab|gh)?pat|(?:db|root|admin|bind)?pw|psk|jwt|bearer|creds?)\b)" +
      R"(|\b(?:salt|pepper|sas|pin|totp)$)");
  return RE2::PartialMatch(words, pattern);
}

bool has_auth_word(const std::string& words) {
  static const RE2& pattern = compile_pattern(
      std::string("(?:auth[nz]?|authori[sz]ation|authentication|cookie|signature|sig)") + joined_suffixes + R"(\b)");
  return RE2::PartialMatch(words, pattern);
}

}  // namespace

}  // namespace libagent::detail

bool libagent::names_a_secret(std::string_view name) {
  static const RE2& exceptions = compile_pattern(credential_exceptions);
  static const RE2& setting = compile_pattern(setting_suffixes);
  static const RE2& auth_setting = compile_pattern(auth_setting_suffixes);
  // The shell's working directories. In any other spelling, or with a prefix, `pwd` is a password.
  if (name == "PWD" || name == "OLDPWD") return false;
  std::string words = normalize_name(name);
  if (RE2::PartialMatch(words, exceptions)) return true;
  words = remove_non_credential_phrases(std::move(words));
  // In API_KEY_FOR_MODEL, the words after `for` only say what the key is used for.
  const std::string subject = words.substr(0, words.find(" for "));
  if (RE2::PartialMatch(subject, setting) && !has_credential_word(words.substr(subject.size()))) return false;
  return has_credential_word(words) || (has_auth_word(words) && !RE2::PartialMatch(subject, auth_setting));
}

namespace libagent::detail {

bool ends_in_credential_word(std::string_view name) {
  static const RE2& last_word = compile_pattern(
      R"((?:key|token|secret|password|passwd|pass|pass ?phrase|pwd|\bpw|\bpat|\bjwt|\bbearer|authorization|cookie)$)");
  static const RE2& switch_prefix = compile_pattern(R"(^(?:no|ask|skip|disable) )");
  const std::string words = normalize_name(name);
  return RE2::PartialMatch(words, last_word) && !RE2::PartialMatch(words, switch_prefix) && names_a_secret(name);
}

bool mentions_credentials(std::string_view name) {
  static const RE2& stems = compile_pattern("(?i)key|token|secret|password|auth|cookie|credential|sig");
  return RE2::PartialMatch(std::string(name), stems);
}

}  // namespace libagent::detail
