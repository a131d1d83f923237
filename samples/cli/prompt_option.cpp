#include "cli/prompt_option.hpp"

#include <libagent/core/error.hpp>
#include <libagent/core/text.hpp>

#include <cstdio>

namespace libagent::cli {
namespace {

std::string read_standard_input() {
  constexpr std::size_t max_bytes = std::size_t{16} << 20;
  std::string text(max_bytes + 1, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), stdin));
  if (std::ferror(stdin) != 0) throw Error(ErrorCode::invalid_config, "cannot read the prompt from standard input");
  if (text.size() > max_bytes) throw Error(ErrorCode::limit_exceeded, "the prompt is longer than 16 MiB");
  return text;
}

}  // namespace

PromptOption::PromptOption(CLI::App& command) {
  command.add_option("PROMPT", prompt_, "What to ask; - reads it from standard input")->required();
}

std::string PromptOption::read() const {
  std::string text = prompt_ == "-" ? read_standard_input() : prompt_;
  if (trim(text).empty()) throw Error(ErrorCode::invalid_config, "the prompt is empty");
  return text;
}

}  // namespace libagent::cli
