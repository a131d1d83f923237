// A host that runs its own event loop, and has its own compiled copy of Boost.JSON.
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/json/src.hpp>

extern int first_program();  // NOLINT(misc-use-internal-linkage): main.cpp's

int main() try {
  boost::asio::io_context loop;
  boost::json::value outcome;
  boost::asio::post(loop, [&] { outcome = boost::json::object{{"status", first_program()}}; });
  loop.run();
  return boost::json::serialize(outcome) == R"({"status":0})" ? 0 : 1;
} catch (...) {
  return 1;
}
