#pragma once

#include <libagent/agui/request.hpp>
#include <libagent/core/error.hpp>
#include <libagent/core/event.hpp>

namespace libagent::agui {

/// Turns one run's events into AG-UI's, as the text of server-sent events. Does no I/O. A text may be empty.
class Encoder {
 public:
  explicit Encoder(RunInput input);
  Encoder(Encoder&&) noexcept;
  Encoder& operator=(Encoder&&) noexcept;
  ~Encoder();

  /// What comes first.
  std::string start();
  /// An `Answer` or a `Paused` ends the response.
  std::string encode(const Event& event);
  /// Ends the response, unless it has ended. What a provider, a store or a tool said is not passed on.
  std::string fail(const Error& error);

 private:
  class Writer;

  std::unique_ptr<Writer> writer_;
};

}  // namespace libagent::agui
