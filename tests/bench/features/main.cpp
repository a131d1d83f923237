// CPU for each feature through the public API, at a usual size and at ten times that. The least of several times
// counts.

#include "features/table.hpp"

#include <ctime>

namespace bench {
namespace {

double thread_microseconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) * 1e6 + static_cast<double>(now.tv_nsec) / 1e3;
}

asio::awaitable<double> least_time(const std::function<asio::awaitable<void>()>& action) {
  co_await action();
  double least = 1e18;
  const auto enough = libagent::deadline_after(libagent::Duration(300));
  for (int times = 0; times < 7 || libagent::Clock::now() < enough; ++times) {
    const double before = thread_microseconds();
    co_await action();
    least = std::min(least, thread_microseconds() - before);
  }
  co_return least;
}

}  // namespace

Cost least_cost(const std::function<asio::awaitable<void>()>& action) {
  return {libagent::testing::wait(least_time(action))};
}

void row(std::string_view feature, std::size_t size, const std::function<Cost(std::size_t)>& cost) {
  const Cost usual = cost(size);
  const Cost large = cost(10 * size);
  std::printf("| %s | %zu | %.0f | %.0f | %.1f |", std::string(feature).c_str(), size, usual.microseconds,
              large.microseconds, large.microseconds / usual.microseconds);
  if (large.bytes > 0) std::printf(" %.1f", 1000 * large.microseconds / static_cast<double>(large.bytes));
  std::printf(" |\n");
  std::fflush(stdout);
}

}  // namespace bench

int main() try {
  std::printf("| Feature | Size | CPU µs | At ten times the size | Growth | ns a byte |\n|---|--:|--:|--:|--:|--:|\n");
  bench::wire_rows();
  bench::local_rows();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
