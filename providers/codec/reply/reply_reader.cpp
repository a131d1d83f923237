#include "codec/reply/reply_reader.hpp"

#include "codec/error/rate_headers.hpp"
#include "codec/reply/wire_json.hpp"
#include "support/http/content_encoding.hpp"
#include "support/llm/usage_meter.hpp"

#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>

namespace libagent::detail {
namespace {

constexpr std::size_t max_error_body_bytes = 65536;
// Just under the shortest common timeout of a gateway, which is 60 s.
constexpr auto long_silence_threshold = std::chrono::seconds(50);

[[noreturn]] void throw_not_json(std::string_view text) {
  throw ProviderFailure(ErrorCode::protocol, "not valid JSON: " + std::string(text), true);
}

// The user information, query and fragment of `location` are omitted, since they may hold credentials.
std::string describe_redirect(std::string_view location) {
  const auto parsed = boost::urls::parse_uri_reference(location.substr(0, location.find_first_of("?#")));
  const std::string target =
      parsed ? std::string(boost::urls::url(*parsed).remove_userinfo().buffer()) : "an invalid URL";
  return "the server redirects to " + target + "; redirects are not followed, so correct base_url";
}

}  // namespace

ReplyReader::ReplyReader(const Codec& codec, ReplyObserver& observer, const ReplyLimits& limits)
    : observer_(observer),
      limits_(limits),
      builder_(observer, limits),
      decoder_(codec.make_decoder(builder_)),
      events_(*this, limits.max_event_bytes) {}

void ReplyReader::on_head(ResponseHead head) {
  request_.reset();
  details_.status = head.status;
  for (const char* name : {"apim-request-id", "mistral-correlation-id", "request-id", "x-request-id"}) {
    if (const auto id = head.header(name); !id.empty()) details_.request_id = id;
  }
  if (const auto report = rate_limits_of(head)) observer_.on_rate_limits(*report);
  if (failed()) read_failure_head(head);
  last_activity_time_ = get_current_time();
  if (!is_body_encoded(head)) return;
  body_ = "the server " + describe_encoded_body(head);
  if (failed()) read_whole_body();  // The status still classifies the failure.
  throw ProviderFailure(ErrorCode::protocol, body_, false);
}

void ReplyReader::read_failure_head(const ResponseHead& head) {
  const bool is_gateway_timeout = head.status == 504 || head.status == 524;
  if (is_gateway_timeout && is_after_long_silence()) server_wants_retry_ = false;
  details_.retry_after = retry_after_of(head);
  exceeds_token_limit_ = request_exceeds_token_limit(head);
  if (head.status / 100 == 3) redirect_location_ = head.header("location");
  if (const auto hint = head.header("x-should-retry"); !hint.empty()) server_wants_retry_ = hint == "true";
}

void ReplyReader::on_body(std::string_view bytes) {
  if (!bytes.empty()) last_activity_time_ = get_current_time();
  received_ += bytes.size();
  if (received_ > limits_.max_stream_bytes) throw_past_limit("max_stream_bytes", limits_.max_stream_bytes);
  if (form_ == Form::unknown && !trim(bytes).empty()) {
    const bool whole = failed() || std::string_view("{[<").find(trim(bytes).front()) != std::string_view::npos;
    form_ = whole ? Form::whole : Form::events;
    // Leading white space is dropped, as it is when it comes in a piece of its own.
    if (whole) bytes.remove_prefix(static_cast<std::size_t>(trim(bytes).data() - bytes.data()));
  }
  if (form_ != Form::whole) {
    events_.feed(bytes);
    return;
  }
  body_ += bytes;
  if (failed() && body_.size() > max_error_body_bytes) read_whole_body();
  if (body_.size() > limits_.max_event_bytes) throw_past_limit("max_event_bytes", limits_.max_event_bytes);
}

bool ReplyReader::congested() {
  // The client first calls this between writing the request and reading the response.
  if (!std::exchange(is_request_sent_, true)) last_activity_time_ = get_current_time();
  return observer_.congested();
}

bool ReplyReader::is_after_long_silence() const {
  return is_request_sent_ && get_current_time() - last_activity_time_ >= long_silence_threshold;
}

void ReplyReader::on_event(std::string_view type, std::string_view data) {
  data = trim(data);
  if (builder_.ended() || data.empty()) return;
  if (data == "[DONE]") {
    builder_.set_ended();
    return;
  }
  if (type == "error" || !pattern_.apply(data, builder_)) parse_event(type, data);
}

void ReplyReader::parse_event(std::string_view type, std::string_view data) {
  const WireJson event(data, limits_);
  event.check_limits();
  if (type == "error" || is_error_payload(event.view())) throw read_failure(details_.status, event.view(), data);
  if (event.valid()) {
    pattern_.learn(data, event, builder_.sole_effect_of([&] { decoder_->read_event(event.view()); }));
  } else if (type != "ping" && !at_end_) {
    throw_not_json(data);
  }
}

void ReplyReader::read_whole_body() {
  if (!redirect_location_.empty())
    throw ProviderFailure(ErrorCode::protocol, describe_redirect(redirect_location_), false);
  const WireJson body(body_, limits_);
  if (!failed()) body.check_limits();
  // Gemini wraps what it would have streamed in an array, errors too.
  const WireView payload = body.view().first().otherwise(body.view());
  if (failed() || is_error_payload(payload)) throw read_failure(details_.status, payload, body_, exceeds_token_limit_);
  if (!body.valid()) throw_not_json(body_);
  if (body.view().is_object()) decoder_->read_whole(body.view());
  for (const WireView event : body.view().items()) {
    if (is_error_payload(event)) throw read_failure(details_.status, event, "");
    decoder_->read_event(event);
  }
  if (!builder_.complete()) throw ProviderFailure(ErrorCode::protocol, "not a reply of this protocol: " + body_, false);
}

std::optional<Duration> ReplyReader::get_trailer_timeout() const {
  // Long enough for the end of the message, which keeps the connection, or for the usage, which follows the finish.
  if (builder_.ended()) return std::chrono::milliseconds(250);
  if (builder_.complete() || failed()) return std::chrono::seconds(5);
  return std::nullopt;
}

bool ReplyReader::knows_outcome() const {
  return details_.status != 0 &&
         (failed() || builder_.complete() || (form_ == Form::whole && WireJson(body_, limits_).valid()));
}

std::string ReplyReader::end_response(bool ended_cleanly) {
  if (failed() || form_ == Form::whole) {
    read_whole_body();
  } else if (ended_cleanly) {
    at_end_ = true;
    events_.finish();
  }
  if (!builder_.complete())
    throw ProviderFailure(ErrorCode::truncated, "the stream ended before the reply did", !is_after_long_silence());
  if (const ProviderFailure* failure = builder_.get_failure()) throw ProviderFailure(*failure);
  std::string token = decoder_->take_continuation_token();
  if (token.empty()) return token;
  at_end_ = true;
  events_.finish();  // Clears what an unclean end left in the parser.
  at_end_ = false;
  builder_.clear_finish();
  pattern_ = {};
  details_ = {};
  form_ = Form::unknown;
  body_.clear();
  return token;
}

Reply ReplyReader::take_reply() {
  decoder_->finish();
  return builder_.take();
}

void ReplyReader::discard_usage(const Request& request, bool is_rejection) {
  Usage usage = builder_.usage().value_or(Usage());
  const bool is_reported = usage.total_tokens() > 0;
  const bool has_output = builder_.get_content_bytes() > 0 || builder_.complete();
  // A provider bills a request that is abandoned before its head, which without streaming comes only with the reply.
  const bool is_accepted = !is_rejection && (details_.status == 0 ? is_request_sent_ : !failed());
  if (!is_reported && !has_output && !is_accepted) return;
  // A report is final if the reply is complete, or if only the request for its continuation failed.
  if (!is_reported || (!builder_.complete() && !failed())) {
    const Usage estimate = estimate_usage(request, builder_.get_content_bytes());
    if (usage.input_tokens == 0) usage.input_tokens = estimate.input_tokens;
    usage.output_tokens = std::max(usage.output_tokens, estimate.output_tokens);
  }
  observer_.on_discarded(usage);
}

}  // namespace libagent::detail
