#pragma once

#include <libagent/core/approval.hpp>
#include <libagent/core/message.hpp>

namespace libagent::agui {

/// What an AG-UI client asks for: an answer to its last message, or to go on with a paused run.
struct RunInput {
  std::string thread_id;
  std::string run_id;           ///< The client's own name for this request.
  boost::json::array messages;  ///< As the client sent them.
  boost::json::value forwarded_props;

  std::string query;
  std::vector<Media> attachments;

  std::string paused_run;  ///< Empty unless the request answers interrupts.
  std::vector<Decision> decisions;

  /// The messages before the query, without system and developer messages, those of inner agents, and calls that have
  /// no result. They are only the client's word.
  std::vector<Message> history() const;
};

/// Reads the body of a POST. Throws `Error` with `bad_request`, whose text is for the client.
RunInput parse_run_input(std::string_view body);

/// The id of the interrupt for a paused run's call, which is all that `parse_run_input` needs to find it again.
std::string interrupt_id(std::string_view paused_run, std::string_view call_id);

}  // namespace libagent::agui
