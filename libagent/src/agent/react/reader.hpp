#pragma once

#include "support/namespace.hpp"

#include <libagent/core/reply.hpp>

namespace libagent::detail {

/// Reads ReAct text as it arrives. Passes on the thought, what think tags hold as reasoning, and the final answer as
/// text; the chunking of the input affects only the chunking of the deltas.
class ReActReader final : public ForwardingObserver {
 public:
  explicit ReActReader(ReplyObserver& next) : ForwardingObserver(next) {}

  void on_text(std::string_view delta) override;
  void on_restart() override;

  /// Turns the model's text reply into a call, an answer, or a correction.
  void rewrite(Reply& reply);

 private:
  enum class Section : std::uint8_t { thought, think_tags, action, answer };

  struct ParserState {
    std::string text;
    Section section = Section::thought;
    std::size_t start = 0;    // Of what is not yet consumed; in the thought, of the current line.
    std::size_t scanned = 0;  // Up to here, nothing ends the current line or section.
    std::size_t answer_start = 0;
    std::string thought;
    std::string closing_delimiter;  // The fence or emphasis that wraps the rest of the reply.
  };

  void advance(bool at_end);
  bool read_thought_line(bool at_end);
  void take_thought_line(std::string_view line);
  bool read_think_tags(bool at_end);
  void read_answer(bool at_end);
  void enter_section(Section section, std::size_t start);
  void read_complete_text(std::string_view text);

  ParserState state_;
};

/// Whether an assistant message is text that could not be read, and so is shown to the model again as it was.
bool is_unparsed(const Message& message);

}  // namespace libagent::detail
