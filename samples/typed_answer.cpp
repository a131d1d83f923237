// An agent answers with a struct. Without arguments a scripted model plays, and gets the answer wrong once.
//   sample_typed_answer [provider:model]

#include <libagent/core/text.hpp>
#include <libagent/libagent.hpp>
#include <libagent/testing.hpp>

#include <tuple>

namespace asio = boost::asio;
using namespace libagent;

namespace {

BOOST_DEFINE_ENUM_CLASS(Mood, happy, mixed, angry)

struct Review {
  Mood mood{};
  int stars = 0;
  std::vector<std::string> complaints;
};
BOOST_DESCRIBE_STRUCT(Review, (), (mood, stars, complaints))

auto describe_fields(std::type_identity<Review> /*type*/) {
  return std::tuple(field(&Review::stars, "The rating that the text implies").range(1, 5));
}

LLM scripted_model() {
  std::cerr << "No model named, so a scripted one plays. Its first answer has 7 stars and is sent back.\n";
  return testing::scripted_llm(
      testing::call("final_answer", R"({"mood":"mixed","stars":7,"complaints":[]})"),
      testing::call("final_answer", R"({"mood":"mixed","stars":3,"complaints":["late delivery"]})"));
}

asio::awaitable<void> classify(LLM llm) {
  const FunctionCallingAgent agent({.llm = llm});
  const auto result = co_await agent.run<Review>("Classify this review: A fine kettle, but it came a week late.");

  const Review& review = result.value;
  std::cout << boost::describe::enum_to_string(review.mood, "") << ", " << review.stars << " stars\n";
  for (const auto& complaint : review.complaints) std::cout << "- " << printable(complaint) << '\n';
  std::cout << "Model turns: " << result.steps << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  testing::wait(classify(argc > 1 ? make_llm(argv[1]) : scripted_model()));
} catch (const std::exception& error) {
  std::cerr << "Error: " << printable(error.what()) << '\n';
  return 1;
}
