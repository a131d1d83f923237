#include "core/schema/evaluate/report.hpp"

#include "support/schema/wording.hpp"

#include <algorithm>
#include <utility>

namespace libagent::schema_detail {
namespace {

bool is_plain_name(std::string_view key) {
  constexpr std::size_t max_plain_bytes = 60;
  constexpr std::string_view plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-$";
  return !key.empty() && key.size() <= max_plain_bytes && key.find_first_not_of(plain) == std::string_view::npos;
}

}  // namespace

std::string Place::path() const {
  if (parent == nullptr) return {};
  std::string text = parent->path();
  if (parent->value->is_array()) return text.append("[").append(std::to_string(index)).append("]");
  if (!is_plain_name(key)) return text.append("[").append(quote_text(key)).append("]");
  return text.append(text.empty() ? "" : ".").append(key);
}

void Report::add(Violation violation) {
  const auto same = [&](const Violation& known) {
    return known.path == violation.path && known.message == violation.message;
  };
  if (full() || std::ranges::any_of(violations_, same)) return;
  if (violations_.size() == limit_) violation = {.path = "", .message = "and more"};
  violations_.push_back(std::move(violation));
}

}  // namespace libagent::schema_detail
