#include "agent/control/run_publisher.hpp"

#include "agent/durable/stored_logs.hpp"
#include "support/posix/random.hpp"

#include <libagent/core/json.hpp>
#include <libagent/core/json_mapping.hpp>
#include <libagent/core/text.hpp>

namespace libagent::detail {

RunPublisher::RunPublisher(Memory memory, const LogKey& run)
    : memory_(std::move(memory)),
      coordinator_(require_coordinator(*memory_, "following a run")),
      topic_(make_follower_topic(run)) {}

void RunPublisher::publish(FollowerSignal kind, std::string_view argument) const {
  publish_signal(coordinator_, topic_, kind, argument);
}

void RunPublisher::add_follower(RunSignal request, std::string_view follower_id) {
  publish(FollowerSignal::acknowledged, follower_id);
  follow_deadline_ = deadline_after(follow_duration);
  if (request == RunSignal::follow) return;
  const bool has_skipped_deltas = std::exchange(attach_deadline_, follow_deadline_) <= get_current_time();
  if (!has_skipped_deltas && request != RunSignal::synchronize) return;
  for (const LiveReply* reply : replies_) reply->publish_all();
}

LiveReply::LiveReply(RunPublisher* publisher, ReplyHeader header, std::shared_ptr<Clock::time_point> activity_time)
    : publisher_(publisher), header_(std::move(header)), activity_time_(std::move(activity_time)) {
  if (publisher_ != nullptr) publisher_->replies_.push_back(this);
}

LiveReply::~LiveReply() {
  if (publisher_ != nullptr) std::erase(publisher_->replies_, this);
}

void LiveReply::append(FollowerSignal kind, std::string_view delta) {
  *activity_time_ = get_current_time();
  if (publisher_ == nullptr || delta.empty()) return;
  std::string& so_far = kind == FollowerSignal::text ? text_ : reasoning_;
  if (*activity_time_ < publisher_->attach_deadline_) publish(kind, so_far.size(), delta);
  so_far += delta;
}

void LiveReply::restart() {
  *activity_time_ = get_current_time();
  text_.clear();
  reasoning_.clear();
  // A follower discards its text when the header changes.
  if (!std::exchange(encoded_header_, {}).empty()) publish(FollowerSignal::text, 0, "");
}

void LiveReply::publish_all() const {
  if (!reasoning_.empty()) publish(FollowerSignal::reasoning, 0, reasoning_);
  if (!text_.empty()) publish(FollowerSignal::text, 0, text_);
}

void LiveReply::publish(FollowerSignal kind, std::size_t offset, std::string_view delta) const {
  if (encoded_header_.empty()) {
    ReplyHeader header = header_;
    header.id = make_random_id("");
    encoded_header_ = '\n' + to_valid_utf8(json_text(to_json(header))) + '\n';
  }
  publisher_->publish(kind, std::to_string(offset).append(encoded_header_).append(delta));
}

}  // namespace libagent::detail
