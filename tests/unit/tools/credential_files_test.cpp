#include "builtin_test_support.hpp"

#include <iterator>
#include <sstream>

namespace libagent::testing {
namespace {

namespace fs = std::filesystem;

class CredentialFiles : public ::testing::Test {
 protected:
  std::string read_file(const std::string& path) { return reply_of(tools[0], {{"path", path}}); }
  std::string search_files(const std::string& glob) {
    return reply_of(tools[2], {{"pattern", "canary"}, {"glob", glob}});
  }

  void expect_excluded(const std::string& path) {
    const std::string expected = "'" + path + "' is forbidden: it is a credential file that the host has not allowed.";
    EXPECT_EQ(refusal_of(tools[0], {{"path", path}}), expected);
    EXPECT_EQ(refusal_of(tools[0], {{"path", path}, {"start_line", 2}}), expected);
    EXPECT_EQ(refusal_of(tools[2], {{"path", path}, {"pattern", "."}}), expected);
  }

  TemporaryDirectory directory;
  fs::path root = directory.path();
  std::vector<Tool> tools = make_file_tools(root);
};

std::vector<std::string> split_words(const std::string& text) {
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), std::istream_iterator<std::string>()};
}

// Built from parts, so that secret scanners do not report this file.
std::string make_pem_header(const std::string& label) { return "-----BEGIN " + label + "-----"; }

TEST_F(CredentialFiles, AreExcludedByPathInAnyLetterCase) {
  for (const auto& path : split_words(
           "#.env# .env .ENV app/.env.local .env.production .env-staging .env.dist.local prod.env .env~ .env.bak "
           ".envrc "
           "id_rsa keys/ID_ED25519 id_rsa_work id_rsa.old tls.key server.pem privkey.pem a.p12 a.pfx a.jks a.keystore "
           ".ssh/config home/.SSH/deploy .\u017Fsh/work .gnupg/private-keys-v1.d/a .aws/credentials .aws/sso/cache/a "
           ".netrc _netrc .npmrc .pypirc .pgpass .my.cnf .git-credentials .docker/config.json .kube/config kubeconfig "
           "prod.kubeconfig service-account.json serviceAccountKey.json credentials.json client_secret_1.json "
           ".config/gcloud/credentials.db .config/gh/hosts.yml terraform.tfstate terraform.tfstate.backup "
           ".streamlit/secrets.toml .vault-token .cargo/credentials.toml")) {
    write_file(root / path, "canary\ncanary\n");
    expect_excluded(path);
  }
  EXPECT_THAT(search_files(""), AllOf(::testing::StartsWith("No matches."), Not(HasSubstr("canary"))));
}

TEST_F(CredentialFiles, TemplatesPublicKeysAndSimilarNamesAreReadable) {
  for (const auto& path : split_words(
           ".env.d.ts .env.example .env.sample .ENV.TEMPLATE .env.dist .env.local.example example.env .npmrc.example "
           "env.py "
           ".environment .env/lib/site.py id_rsa.pub .ssh/id_ed25519.pub id_rsa_parser.py cert.pem fullchain.pem "
           "public.pem tls.crt keys.md monkey credentials.md src/credentials.cpp kubeconfig.go config config.json "
           "serviceaccount.yaml .azure/pipelines.yml")) {
    write_file(root / path, "text\n");
    EXPECT_EQ(read_file(path), "text\n") << path;
  }
}

TEST_F(CredentialFiles, AreExcludedByContentUnderAnyName) {
  const std::string data(64, 'A');
  const std::vector<std::string> contents{
      make_pem_header("OPENSSH PRIVATE KEY") + "\ncanary\n",
      "\xEF\xBB\xBF" + make_pem_header("PGP PRIVATE KEY BLOCK") + "\r\n",
      make_pem_header("CERTIFICATE") + "\n" + make_pem_header("RSA PRIVATE KEY") + "\nProc-Type: 4,ENCRYPTED\n\n" +
          data,
      R"({"key": ")" + make_pem_header("PRIVATE KEY") + "\\n" + data + "\"}",
      R"({"type": "service_account", "private_key": "canary"})",
      R"({"refresh_token": "canary", "type": "authorized_user"})",
      "PuTTY-User-Key-File-3: ssh-rsa\n",
      "AGE-SECRET-KEY-1" + data,
      "current-context: a\nusers:\n- user:\n    client-key-data: " + data,
      "[submodule \"a\"]\n\turl = https://x-access-token:canary@example.com/a\n",
      "[url \"https://ann:canary@example.com/\"]\n\tinsteadOf = https://example.com/\n",
      "[core]\n\trepositoryformatversion = 0\n[remote \"origin\"]\n\turl = https://ann:canary@example.com/a\n"};
  for (const auto& content : contents) {
    SCOPED_TRACE(content);
    write_file(root / "cert.pem", content);
    expect_excluded("cert.pem");
  }
  const std::string source = "if line == '" + make_pem_header("PRIVATE KEY") + "':\n";
  write_file(root / "parser.py", source);
  EXPECT_EQ(read_file("parser.py"), source);
}

TEST_F(CredentialFiles, AreExcludedThroughLinksAndOtherSpellings) {
  for (const char* path : {".env", ".aws/credentials", "dotfiles/ssh/work", "dotfiles/npm"}) {
    write_file(root / path, "canary\n");
  }
  fs::create_symlink(".env", root / ".env.example");
  fs::create_symlink(root / ".env.example", root / "notes.txt");
  fs::create_symlink(".aws", root / "cloud");
  fs::create_symlink("dotfiles/ssh", root / ".ssh");
  fs::create_symlink("dotfiles/npm", root / ".npmrc");
  fs::create_symlink(".npmrc", root / "registry");
  for (const char* path : {".env.example", "notes.txt", "cloud/credentials", ".ssh/work", ".npmrc", "registry",
                           "./.env/", "dotfiles/../.env", ".aws//./credentials"}) {
    expect_excluded(path);
  }
  expect_excluded(root / ".env");
  tools = make_file_tools(root / "cloud");
  expect_excluded("credentials");
}

TEST_F(CredentialFiles, ListingsAndSearchesNameThem) {
  write_file(root / ".env", "canary\n");
  write_file(root / "a.txt", "canary\n");
  EXPECT_EQ(reply_of(tools[1], json::object()), ".env (credential file, excluded)\na.txt (7 bytes)\n");
  EXPECT_THAT(search_files(""), AllOf(::testing::StartsWith("a.txt:1: canary\n[Skipped"),
                                      HasSubstr("['.env' is forbidden: it is a credential file")));
  EXPECT_EQ(search_files("*.txt"), "a.txt:1: canary\n");
  EXPECT_EQ(thrown_by<FileError>([&] { read_file(".env"); }).problem(), FileProblem::forbidden);
}

TEST_F(CredentialFiles, TheHostAllowsThemByGlob) {
  for (const char* path : {".env", "app/.env.test"}) write_file(root / path, "canary\n");
  write_file(root / "fixtures/key", make_pem_header("PRIVATE KEY"));
  fs::create_symlink("../.env", root / "fixtures/link");
  tools = make_file_tools(root, {.allowed_credential_files = {".env.test", "fixtures/*"}});
  EXPECT_EQ(read_file("app/.env.test"), "canary\n");
  EXPECT_THAT(read_file("fixtures/key"), HasSubstr("BEGIN"));
  expect_excluded("fixtures/link");
  expect_excluded("fixtures/../.env");
  tools = make_file_tools(root, {.allowed_credential_files = {"*"}});
  EXPECT_EQ(search_files(".env"), ".env:1: canary\n");
  for (const char* glob : {"", "[", "/srv/.env"}) {
    EXPECT_THAT(config_error_of([&] { make_file_tools(root, {.allowed_credential_files = {glob}}); }),
                HasSubstr("allowed_credential_files"));
  }
}

}  // namespace
}  // namespace libagent::testing
