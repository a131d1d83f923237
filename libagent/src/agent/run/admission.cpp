#include "agent/run/run.hpp"

#include <boost/asio/post.hpp>

namespace libagent {

class RunGate::State {
 public:
  explicit State(std::size_t limit) : max_runs(limit) {}

  bool has_capacity() const { return !is_draining && permits.size() < max_runs; }
  std::size_t count_permits() {
    const std::scoped_lock lock(mutex);
    return permits.size();
  }

  static asio::awaitable<DrainReport> drain(std::shared_ptr<State> self, Duration finish_time, Duration park_time) {
    if (!self) {
      throw Error(ErrorCode::invalid_config,
                  "RunGate::drain: the gate is default-constructed; set AgentConfig::gate = RunGate(max_runs)");
    }
    {
      const std::scoped_lock lock(self->mutex);
      self->is_draining = true;
    }
    const auto drain_permit = co_await self->drain_lock_.acquire();
    co_await self->wait_until_empty(finish_time);
    self->post_to_all(&AdmissionPermit::begin_requeue);
    co_await self->wait_until_empty(park_time);
    self->post_to_all(&AdmissionPermit::stop_for_shutdown);
    co_await self->wait_until_empty(Duration::max());
    const std::scoped_lock lock(self->mutex);
    co_return self->report;
  }

  const std::size_t max_runs;
  std::mutex mutex;
  std::list<AdmissionPermit*> permits;
  bool is_draining = false;
  DrainReport report;
  AsyncEvent emptied;

 private:
  asio::awaitable<void> wait_until_empty(Duration timeout) {
    const auto deadline = deadline_after(timeout);
    while (count_permits() > 0 && get_current_time() < deadline) co_await emptied.wait(deadline);
  }

  void post_to_all(void (AdmissionPermit::*action)()) {
    const std::scoped_lock lock(mutex);  // Keeps each run from being destroyed meanwhile.
    for (AdmissionPermit* permit : permits) permit->post(action);
  }

  AsyncSemaphore drain_lock_{1};
};

RunGate::RunGate(std::size_t max_runs) : state_(std::make_shared<State>(max_runs)) {
  if (max_runs == 0) throw Error(ErrorCode::invalid_config, "max_runs must be at least 1");
}

bool RunGate::has_room() const {
  if (!state_) return true;
  const std::scoped_lock lock(state_->mutex);
  return state_->has_capacity();
}

std::size_t RunGate::in_flight() const { return state_ ? state_->count_permits() : 0; }

asio::awaitable<DrainReport> RunGate::drain(Duration finish_time, Duration park_time) const {
  return State::drain(state_, finish_time, park_time);
}

std::unique_ptr<AdmissionPermit> AdmissionPermit::request(Run& run) {
  const auto& gate = run.get_config().gate.state_;
  return gate ? std::make_unique<AdmissionPermit>(gate, run) : nullptr;
}

AdmissionPermit::AdmissionPermit(std::shared_ptr<RunGate::State> gate, Run& run) : gate_(std::move(gate)), run_(run) {
  const std::scoped_lock lock(gate_->mutex);
  if (!gate_->has_capacity()) return;
  slot_ = gate_->permits.insert(gate_->permits.end(), this);
  state_ = State::admitted;
}

AdmissionPermit::~AdmissionPermit() { release(); }

void AdmissionPermit::release() {
  if (std::exchange(state_, State::released) < State::admitted) return;
  const std::scoped_lock lock(gate_->mutex);
  gate_->permits.erase(slot_);
  if (!gate_->is_draining) return;
  const auto& error = run_.cancellation.get_error();
  if (error && error->code() == ErrorCode::parked) {
    gate_->report.parked.push_back(run_.scope.run_id);
  } else {
    ++(error && error->code() == ErrorCode::cancelled ? gate_->report.cancelled : gate_->report.ended);
  }
  if (gate_->permits.empty()) gate_->emptied.notify();
}

std::optional<Error> AdmissionPermit::get_rejection() const {
  if (state_ != State::rejected) return std::nullopt;
  const std::scoped_lock lock(gate_->mutex);
  const std::string reason = gate_->is_draining ? "the service is shutting down"
                                                : "max_runs = " + std::to_string(gate_->max_runs) + " are in flight";
  return Error(ErrorCode::overloaded, "the run was rejected: " + reason, {.retryable = true});
}

void AdmissionPermit::post(void (AdmissionPermit::*action)()) {
  asio::post(run_.cancellation.get_task()->get_executor(), [this, weak = run_.weak_from_this(), action] {
    if (const auto run = weak.lock()) (this->*action)();  // `run->permit` may not be assigned yet.
  });
}

bool AdmissionPermit::is_requeuing(const Run& run) {
  return run.root.permit && run.root.permit->state_ == State::requeuing && run.recorder.is_durable();
}

void AdmissionPermit::begin_requeue() {
  if (run_.get_config().memory && state_ == State::admitted) state_ = State::requeuing;
  if (state_ == State::requeuing && run_.recorder.is_durable() && !run_.get_state().has_running_tool())
    stop_for_shutdown();
}

asio::awaitable<void> AdmissionPermit::wait_for_requeue() {
  begin_requeue();
  return sleep_for(Duration::max());
}

void AdmissionPermit::stop_for_shutdown() {
  // Only a run in the host's own store can be resumed later.
  if (!run_.recorder.is_durable() || !run_.get_config().memory) {
    return run_.cancellation.stop({ErrorCode::cancelled, "the run was cancelled: the service is shutting down"});
  }
  const std::string message = "the run '" + run_.scope.run_id + "' was parked: the service is shutting down";
  run_.cancellation.stop({ErrorCode::parked, message, {.retryable = true}});
}

}  // namespace libagent
