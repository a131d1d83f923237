#include "builtin_test_support.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <thread>

namespace libagent::testing {
namespace {

namespace fs = std::filesystem;

class FileTools : public ::testing::Test {
 protected:
  FileTools() {
    write_file(root / "notes.txt", "one\ntwo\nthree\n");
    write_file(root / "docs/guide.md", "Two words\n");
    write_file(outside / "guide.md", "classified\n");
    use({});
  }

  void use(FileToolOptions options) { tools = make_file_tools(root, std::move(options)); }
  std::string read(const std::string& path) { return reply_of(tools[0], {{"path", path}}); }
  std::string read(const std::string& path, int first, int last) {
    return reply_of(tools[0], {{"path", path}, {"start_line", first}, {"end_line", last}});
  }
  std::string list(const json::object& arguments) { return reply_of(tools[1], arguments); }
  std::string search(const json::object& arguments) { return reply_of(tools[2], arguments); }
  FileProblem problem_of(const std::string& path) {
    return thrown_by<FileError>([&] { read(path); }).problem();
  }

  TemporaryDirectory folder;
  fs::path root = folder / "root";
  fs::path outside = folder / "root-private";
  std::vector<Tool> tools;
};

TEST_F(FileTools, ReadsFilesAndRanges) {
  EXPECT_EQ(read("notes.txt"), "one\ntwo\nthree\n");
  EXPECT_EQ(read("./docs/../notes.txt", 2, 2), "two\n");
  EXPECT_EQ(read(root / "notes.txt", 2, 99), "two\nthree\n");
  EXPECT_THAT(refusal_of(tools[0], {{"path", "notes.txt"}, {"start_line", 4}}), HasSubstr("last line, which is 3"));
  EXPECT_THAT(refusal_of(tools[0], {{"path", "notes.txt"}, {"start_line", 3}, {"end_line", 2}}), HasSubstr("before"));
  write_file(root / "empty", "");
  EXPECT_EQ(read("empty"), "[The file is empty.]\n");
}

TEST_F(FileTools, AFileFromWindowsIsLikeACleanOne) {
  write_file(root / "notes.txt", "\xEF\xBB\xBFone\r\ntwo\r\nthree");
  EXPECT_EQ(read("notes.txt"), "one\ntwo\nthree\n");
  EXPECT_EQ(search({{"pattern", "^(one|three)$"}}), "notes.txt:1: one\nnotes.txt:3: three\n");
}

TEST_F(FileTools, ALargeFileIsReadInRanges) {
  std::string text;
  for (int line = 1; line <= 20000; ++line) text += "\u20AC" + std::to_string(line) + "\r\n";
  write_file(root / "big.log", text);
  use({.max_bytes = 20});
  EXPECT_EQ(problem_of("big.log"), FileProblem::too_large);
  EXPECT_EQ(read("big.log", 19999, 20005), "\u20AC19999\n\u20AC20000\n");
  EXPECT_EQ(read("big.log", 1000, 5000),
            "\u20AC1000\n\u20AC1001\n[Cut at the size limit. Go on with start_line 1002.]\n");
  use({});
  EXPECT_EQ(search({{"pattern", "20000$"}}), "big.log:20000: \u20AC20000\n");
  std::erase(text, '\r');
  EXPECT_TRUE(read("big.log") == text);
}

TEST_F(FileTools, ALongLineIsCutAtACharacter) {
  write_file(root / "long", "\u20AC\u20AC" + std::string(100000, 'x') + "needle" + std::string(1000, 'y') + "\nnext\n");
  EXPECT_THAT(search({{"pattern", "needle"}}), AllOf(HasSubstr("xneedley"), SizeIs(::testing::Lt(500))));
  use({.max_bytes = 5});
  EXPECT_THAT(read("long", 1, 2), ::testing::StartsWith("\u20AC\n[Line 1 was cut"));
  EXPECT_EQ(read("long", 2, 2), "next\n");
  EXPECT_THAT(search({{"pattern", "needle"}, {"path", "long"}}),
              HasSubstr("'long' has a line that was searched only up to 5 bytes"));
}

TEST_F(FileTools, EachProblemHasItsError) {
  write_file(root / "latin1", "caf\xE9\n");
  write_file(root / "utf16", std::string("\xFF\xFEh\0i\0", 6));
  fs::create_symlink("loop", root / "loop");
  ASSERT_EQ(mkfifo((root / "pipe").c_str(), 0600), 0);
  EXPECT_EQ(refusal_of(tools[0], {{"path", "nothing.txt"}}), "'nothing.txt' does not exist.");
  EXPECT_EQ(problem_of("notes.txt/x"), FileProblem::missing);
  EXPECT_EQ(problem_of("latin1"), FileProblem::not_utf8);
  EXPECT_EQ(problem_of("utf16"), FileProblem::not_utf8);
  EXPECT_EQ(problem_of("docs"), FileProblem::wrong_kind);
  EXPECT_EQ(problem_of("pipe"), FileProblem::wrong_kind);
  EXPECT_EQ(problem_of("loop"), FileProblem::unreadable);
  EXPECT_EQ(problem_of(std::string("notes.txt\0.md", 13)), FileProblem::forbidden);
  EXPECT_EQ(search({{"pattern", "caf"}}),
            "latin1:1: caf\uFFFD\n[Skipped in whole or part, as excluded, binary, unreadable or too long: 3.]\n"
            "['loop' has too many symbolic links.]\n['pipe' is not a regular file or a folder.]\n"
            "['utf16' is not UTF-8 text.]\n");
  EXPECT_THAT(refusal_of(tools[2], {{"pattern", "("}}), HasSubstr("RE2"));
  EXPECT_THAT(config_error_of([&] { make_file_tools(root / "nothing"); }), HasSubstr("No such file"));
}

TEST_F(FileTools, NothingLeavesTheRoot) {
  fs::create_symlink(outside, root / "absolute");
  fs::create_symlink("../../root-private", root / "docs/relative");
  fs::create_symlink("absolute/guide.md", root / "chained");
  fs::create_symlink(outside / "nothing", root / "dangling");
  fs::create_symlink(root / "..", root / "above");
  fs::create_symlink(".", root / "self");
  const std::vector<std::string> paths{"..",
                                       "../root-private/guide.md",
                                       "../nothing",
                                       "docs/../../root-private",
                                       outside / "guide.md",
                                       root / "../root-private",
                                       "absolute",
                                       "absolute/guide.md",
                                       "docs/relative/guide.md",
                                       "chained",
                                       "dangling",
                                       "above",
                                       "self/.."};
  for (const auto& path : paths) {
    const std::string expected = "'" + path + "' is forbidden: it leads outside the root folder.";
    EXPECT_EQ(refusal_of(tools[0], {{"path", path}}), expected);
    EXPECT_EQ(refusal_of(tools[1], {{"path", path}}), expected);
    EXPECT_EQ(refusal_of(tools[2], {{"path", path}, {"pattern", "."}}), expected);
  }
  EXPECT_THAT(search({{"pattern", "classified"}}), ::testing::StartsWith("No matches."));
  EXPECT_THAT(list({{"recursive", true}}), AllOf(HasSubstr("absolute (cannot be read)"), Not(HasSubstr("private"))));
}

TEST_F(FileTools, LinksThatStayInsideWork) {
  fs::create_symlink("../notes.txt", root / "docs/up");
  fs::create_symlink(root / "docs", root / "manual");
  EXPECT_EQ(read("manual/up", 1, 1), "one\n");
  EXPECT_EQ(list({{"path", "manual"}}), "manual/guide.md (10 bytes)\nmanual/up (14 bytes)\n");
  EXPECT_EQ(search({{"pattern", "three"}}), "docs/up:3: three\nnotes.txt:3: three\n");
}

TEST_F(FileTools, AFolderSwappedForALinkNeverLeadsOutside) {
  fs::create_symlink(outside, root / "swap");
  const std::string docs = root / "docs";
  const std::string swap = root / "swap";
  const std::jthread swapper([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) renameat2(AT_FDCWD, docs.c_str(), AT_FDCWD, swap.c_str(), RENAME_EXCHANGE);
  });
  for (int attempt = 0; attempt < 200; ++attempt) {
    try {
      ASSERT_EQ(read("docs/guide.md"), "Two words\n");
    } catch (const FileError& error) {
      ASSERT_EQ(error.problem(), FileProblem::forbidden);
    }
  }
}

TEST_F(FileTools, ListsAndSearchesWithinLimits) {
  write_file(root / ".git/config", "two\n");
  EXPECT_EQ(list({}), ".git/\ndocs/\nnotes.txt (14 bytes)\n");
  EXPECT_EQ(list({{"recursive", true}, {"glob", "*.md"}}), "docs/guide.md (10 bytes)\n");
  EXPECT_EQ(search({{"pattern", "two"}, {"ignore_case", true}}), "docs/guide.md:1: Two words\nnotes.txt:2: two\n");
  EXPECT_EQ(search({{"pattern", "wo"}, {"glob", "**/*.txt"}}), "notes.txt:2: two\n");
  use({.max_results = 2});
  EXPECT_EQ(list({}), ".git/\ndocs/\n[Cut at the limit; there are more. Narrow the request.]\n");
  EXPECT_THAT(search({{"pattern", "e"}}), Not(HasSubstr("Cut")));
  use({.max_bytes = 20});
  EXPECT_THAT(search({{"pattern", "e"}}), ::testing::StartsWith("notes.txt:1: one\n[Cut"));
}

TEST_F(FileTools, WorkIsOnTheHostsExecutorAndTheCallerNeverWaitsForIt) {
  asio::io_context idle;
  use({.blocking = BlockingExecutor(idle.get_executor())});
  EXPECT_TRUE(ends_cancelled_once_stuck(tools[0].invoke({{"path", "notes.txt"}})));
  use({.timeout = 5ms, .blocking = BlockingExecutor(idle.get_executor())});
  EXPECT_THAT(refusal_of(tools[0], {{"path", "notes.txt"}}), HasSubstr("time limit"));
  idle.run();
}

TEST_F(FileTools, GlobsMeanWhatTheyDoInAShell) {
  for (const char* path : {"lib/src/main.cpp", "src/deep/é.hpp", "src/a+b.c", "{{name}}/7.log"})
    write_file(root / path, "x\n");
  const auto found = [&](const std::string& glob, const std::string& path = ".") {
    return search({{"pattern", "^(x|Two.*)$"}, {"glob", glob}, {"path", path}});
  };
  EXPECT_EQ(found("**/src/**/*.cpp"), "lib/src/main.cpp:1: x\n");
  EXPECT_EQ(found("*.{cpp,hpp}"), "lib/src/main.cpp:1: x\nsrc/deep/é.hpp:1: x\n");
  EXPECT_EQ(found("?.[g-i]pp"), "src/deep/é.hpp:1: x\n");
  EXPECT_EQ(found("./src/a+b.[!h]"), "src/a+b.c:1: x\n");
  EXPECT_EQ(found("{{name}}/[[:digit:]].[!]a]og"), "{{name}}/7.log:1: x\n");
  EXPECT_EQ(found("{x,{{name}},y}/*"), "{{name}}/7.log:1: x\n");
  EXPECT_EQ(found("docs/*.md", "./docs"), "./docs/guide.md:1: Two words\n");
  for (const char* glob : {"[", "[a", "{a,b"})
    EXPECT_THAT(refusal_of(tools[1], {{"glob", glob}}), HasSubstr("glob is not valid"));
}

TEST_F(FileTools, ASearchByGlobSaysWhatItCouldNotLookInto) {
  fs::create_directory_symlink(outside, root / "elsewhere");
  EXPECT_THAT(search({{"pattern", "classified"}, {"glob", "*.md"}}),
              AllOf(HasSubstr("No matches"), HasSubstr("Skipped")));
}

TEST_F(FileTools, TheReportOfSkippedFilesIsBoundedAndNamesBinaryFilesLast) {
  for (int index = 100; index < 160; ++index) write_file(root / "bin" / std::to_string(index), std::string(1, '\0'));
  write_file(root / "z/.env", "A=1\n");
  EXPECT_THAT(search({{"pattern", "absent"}}),
              AllOf(HasSubstr("too long: 61.]\n['z/.env' is forbidden"),
                    ::testing::EndsWith("['bin/148' is not UTF-8 text.]\n[And 11 more.]\n")));
  for (int index = 0; index < 30; ++index)
    write_file(root / (std::string(200, 'x') + std::to_string(index) + ".key"), "");
  EXPECT_THAT(search({{"pattern", "absent"}}), SizeIs(::testing::Lt(4200)));
  use({.max_bytes = 100});
  EXPECT_THAT(search({{"pattern", "absent"}}), SizeIs(::testing::Lt(1100)));
}

TEST_F(FileTools, ListsADirectoryThatNeedsSeveralReads) {
  std::string expected;
  for (int index = 100; index < 200; ++index) {
    const std::string path = "many/" + std::to_string(index) + std::string(200, 'x');
    write_file(root / path, "");
    expected += path + " (0 bytes)\n";
  }
  EXPECT_TRUE(list({{"path", "many"}}) == expected);
}

TEST_F(FileTools, TakeAPrefix) {
  use({.name_prefix = "docs_"});
  for (const Tool& tool : tools) EXPECT_THAT(tool.name(), ::testing::StartsWith("docs_"));
}

}  // namespace
}  // namespace libagent::testing
