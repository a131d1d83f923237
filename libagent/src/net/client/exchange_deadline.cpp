#include "net/client/exchange_deadline.hpp"

#include "net/client/connect.hpp"

namespace libagent::detail {

ExchangeDeadline::ExchangeDeadline(const HttpRoute& route)
    : route_(&route),
      total_expiry_(deadline_after(route.options.timeouts.total)),
      expiry_(total_expiry_),
      timeout_(route.options.timeouts.total) {}

Error ExchangeDeadline::make_error(bool has_request) const {
  return make_timeout_error(*route_, timeout_name_, timeout_, has_request);
}

void ExchangeDeadline::pause() {
  trailer_expiry_ = Clock::time_point::max();
  start_timeout("total", Duration::max());
}

void ExchangeDeadline::start_first_byte_timeout() {
  send_time_ = get_current_time();
  start_timeout("first_byte", route_->options.timeouts.first_byte);
}

bool ExchangeDeadline::is_within_resend_window() const {
  constexpr auto resend_window = std::chrono::seconds(20);
  return get_current_time() - send_time_ < resend_window;
}

void ExchangeDeadline::restart_idle_timeout(const ResponseSink& sink) {
  Duration idle = route_->options.timeouts.idle;
  if (const auto trailer_timeout = sink.get_trailer_timeout()) {
    // The timeout starts when the sink first returns it, so that a server's pings do not prolong it.
    trailer_expiry_ = std::min(trailer_expiry_, deadline_after(*trailer_timeout));
    idle = std::min(idle, std::chrono::ceil<Duration>(trailer_expiry_ - get_current_time()));
  }
  start_timeout("idle", idle);
}

void ExchangeDeadline::start_timeout(const char* name, Duration timeout) {
  const auto expiry = deadline_after(timeout);
  const bool precedes_total = expiry < total_expiry_;
  timeout_name_ = precedes_total ? name : "total";
  timeout_ = precedes_total ? timeout : route_->options.timeouts.total;
  expiry_ = precedes_total ? expiry : total_expiry_;
}

}  // namespace libagent::detail
