#include "builtin.hpp"
#include "files/call.hpp"

namespace libagent {
namespace {

struct FileAccess {
  FileAccess(const std::string& directory, FileToolOptions tool_options)
      : root(directory), options(std::move(tool_options)), credential_filter(root, options.allowed_credential_files) {}

  files::Root root;
  FileToolOptions options;
  files::CredentialFilter credential_filter;
};

// The callable of a tool that runs `work` off the event loop. Abandoned work keeps the root open.
template <class... Parameters>
auto make_file_callable(std::shared_ptr<const FileAccess> access,
                        std::string (*work)(const files::Call&, Parameters...)) {
  return [access = std::move(access), work](std::remove_cvref_t<Parameters>... arguments) {
    auto run_call = [access, work, arguments...](std::stop_token stop) -> ToolOutput {
      const files::Call call{access->root, access->credential_filter, access->options, std::move(stop)};
      std::string result;
      access->root.run_isolated([&] { result = work(call, arguments...); });
      return result;
    };
    return run_off_loop(access->options.blocking, access->options.timeout, std::move(run_call));
  };
}

}  // namespace

std::vector<Tool> make_file_tools(const std::string& root) { return make_file_tools(root, FileToolOptions()); }

std::vector<Tool> make_file_tools(const std::string& root, FileToolOptions options) {
  require_positive(options.max_bytes, "max_bytes");
  require_positive(options.max_results, "max_results");
  require_positive(options.timeout, "timeout");
  const auto access = std::make_shared<const FileAccess>(root, std::move(options));
  const std::string& prefix = access->options.name_prefix;
  const auto glob = arg("glob", "Only files that match this, such as *.md").max_length(256) = "";
  return {
      make_reading_tool(prefix + "read_file", "Read a UTF-8 text file, or a range of its lines.",
                        make_file_callable(access, files::read_file), arg("path", "Path relative to the root folder"),
                        arg("start_line", "First line to read, counted from 1").min(1),
                        arg("end_line", "Last line to read").min(1)),
      make_reading_tool(prefix + "list_files", "List the files and folders in a folder.",
                        make_file_callable(access, files::list_files),
                        arg("path", "Folder relative to the root folder") = ".", glob,
                        arg("recursive", "Whether to list subfolders too") = false),
      make_reading_tool(prefix + "search_files",
                        "Find the lines of text files that match a pattern. Gives path:line: text, and names the "
                        "files that it skipped. Does not enter .git or links to directories.",
                        make_file_callable(access, files::search_files),
                        arg("pattern", "A regular expression in RE2 syntax").length(1, 1024),
                        arg("path", "File or folder to search, relative to the root folder") = ".", glob,
                        arg("ignore_case", "Whether upper and lower case are the same") = false),
  };
}

}  // namespace libagent
