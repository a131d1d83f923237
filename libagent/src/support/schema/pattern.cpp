#include "support/schema/pattern.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <utility>

namespace libagent::schema_detail {
namespace {

constexpr std::int64_t max_regex_bytes = 2 << 20;
constexpr std::size_t max_source_bytes = 8192;  // RE2 does not count its parse tree against `max_regex_bytes`.
constexpr std::size_t bytes_per_instruction = 12;
constexpr std::size_t cost_per_source_byte = 16;
constexpr std::size_t instruction_bytes_per_step = 64;

// ECMA's \s and \S as members of a class. Each ends in a shorthand, so that a `-` after it starts no range.
constexpr std::string_view ecma_spaces = R"(\x0B\p{Z}\x{FEFF}\s)";
constexpr std::string_view ecma_non_spaces =
    R"(\x00-\x08\x0E-\x1F!-\x9F\xA1-\x{167F}\x{1681}-\x{1FFF}\x{200B}-\x{2027}\x{202A}-\x{202E}\x{2030}-\x{205E})"
    R"(\x{2060}-\x{2FFF}\x{3001}-\x{FEFE}\x{FF00}-\x{10FFFF}\d)";

constexpr auto unicode_categories =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"Letter", "L"},
                                                                  {"Lowercase_Letter", "Ll"},
                                                                  {"Uppercase_Letter", "Lu"},
                                                                  {"Mark", "M"},
                                                                  {"Number", "N"},
                                                                  {"Decimal_Number", "Nd"},
                                                                  {"digit", "Nd"},
                                                                  {"Punctuation", "P"},
                                                                  {"Symbol", "S"},
                                                                  {"Separator", "Z"}});

/// Rewrites the spellings in which ECMA-262 and RE2 differ. What it does not know is left for RE2 to refuse.
class PatternTranslator {
 public:
  explicit PatternTranslator(std::string_view source) : rest_(source) {}

  std::string translate() && {
    while (!rest_.empty()) {
      if (take("\\")) {
        escape();
      } else if (in_class_ || !construct()) {
        if (rest_.front() == (in_class_ ? ']' : '[')) in_class_ = !in_class_;
        copy_one();
      }
    }
    return std::move(out_);
  }

 private:
  bool take(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  bool replace(std::string_view prefix, std::string_view replacement) {
    if (!take(prefix)) return false;
    out_ += replacement;
    return true;
  }

  std::string_view take_until(char end) {
    const std::string_view taken = rest_.substr(0, rest_.find(end));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void copy_one() { replace(rest_.substr(0, 1), rest_.substr(0, 1)); }

  bool construct() {
    if (!rest_.starts_with("(?<=") && !rest_.starts_with("(?<!") && replace("(?<", "(")) {
      take_until('>');
      take(">");
      return true;
    }
    return replace("[^]", "(?s:.)") || replace("[]", R"([^\x00-\x{10FFFF}])") ||
           replace(".", R"([^\n\r\x{2028}\x{2029}])");
  }

  void escape() {
    if (replace("u{", "\\x{") || (in_class_ && replace("b", "\\x08"))) return;
    if (take("s")) {
      members(ecma_spaces);
    } else if (take("S")) {
      members(ecma_non_spaces);
    } else if (replace("p{", "\\p{") || replace("P{", "\\P{")) {
      property();
    } else if (const auto unit = take_code_unit("u")) {
      const auto low = (*unit & 0xFC00U) == 0xD800U ? take_code_unit("\\u") : std::nullopt;
      code_point(low ? 0x10000U + ((*unit & 0x3FFU) << 10U) + (*low & 0x3FFU) : *unit);
    } else if (rest_.size() > 1 && take("c")) {
      code_point(static_cast<unsigned char>(rest_.front()) % 32U);
      rest_.remove_prefix(1);
    } else {
      out_ += '\\';
      copy_one();
    }
  }

  void members(std::string_view list) { out_.append(in_class_ ? "" : "[").append(list).append(in_class_ ? "" : "]"); }

  void property() {
    for (const std::string_view prefix : {"Script=", "sc=", "General_Category=", "gc="}) take(prefix);
    std::string_view name = take_until('}');
    for (const auto& [long_name, short_name] : unicode_categories) {
      if (name == long_name) name = short_name;
    }
    out_ += name;
  }

  std::optional<unsigned> take_code_unit(std::string_view prefix) {
    if (!rest_.starts_with(prefix) || rest_.size() < prefix.size() + 4) return std::nullopt;
    const char* digits = rest_.data() + prefix.size();
    unsigned unit = 0;
    if (std::from_chars(digits, digits + 4, unit, 16).ptr != digits + 4) return std::nullopt;
    rest_.remove_prefix(prefix.size() + 4);
    return unit;
  }

  void code_point(unsigned code) {
    // RE2 sees whole characters, so half of a surrogate pair would never match: have it refuse the pattern.
    const bool half = code >= 0xD800U && code <= 0xDFFFU;
    std::array<char, 8> hex{};
    char* end = std::to_chars(hex.data(), hex.data() + hex.size(), code, 16).ptr;
    out_.append(half ? "\\u{" : "\\x{").append(hex.data(), end).append("}");
  }

  std::string_view rest_;
  std::string out_;
  bool in_class_ = false;
};

}  // namespace

Pattern::Pattern(std::string_view source) : source_(source) {
  if (source.size() > max_source_bytes) {
    problem_ = "pattern too long";
    return;
  }
  re2::RE2::Options options;
  options.set_log_errors(false);
  options.set_never_capture(true);
  options.set_max_mem(max_regex_bytes);
  auto regex = std::make_unique<const re2::RE2>(PatternTranslator(source).translate(), options);
  if (regex->ok()) {
    size_ = static_cast<std::size_t>(regex->ProgramSize());
    regex_ = std::move(regex);
    return;
  }
  problem_ = regex->error();
  if (regex->error_code() == re2::RE2::ErrorPatternTooLarge) size_ = max_regex_bytes / bytes_per_instruction;
}

Pattern::~Pattern() = default;

std::size_t Pattern::compile_cost() const {
  return size_ + (std::min(source_.size(), max_source_bytes) * cost_per_source_byte);
}

bool Pattern::found_in(std::string_view text, Budget& budget) const {
  // At worst RE2 runs every instruction for every byte.
  budget.spend(1 + (text.size() * size_ / instruction_bytes_per_step));
  return re2::RE2::PartialMatch({text.data(), text.size()}, *regex_);
}

}  // namespace libagent::schema_detail
