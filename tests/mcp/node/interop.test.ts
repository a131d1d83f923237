// Our agent with the reference servers, and the official clients with our server.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, readFileSync, realpathSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { after, test } from "node:test";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as OldHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { node, output, packaged, peer, start } from "./programs.ts";
import { connect } from "./sdk_client.ts";

/** What the agent's events of each type said. */
async function runAgent(calls: [string, object][], server: string[]): Promise<(type: string) => string[]> {
  const lines = (await output([peer, "agent", JSON.stringify(calls), ...server])).trim().split("\n");
  const events: { type: string; content: string; problems?: string[] }[] = lines.map((line) => JSON.parse(line));
  assert.deepEqual(events.at(-1)?.problems, []);
  return (type) => events.filter((event) => event.type === type).map((event) => event.content);
}

async function useEverything(server: string[]): Promise<void> {
  const cases: [string, object, RegExp][] = [
    ["echo", { message: "héllo\n😀" }, /^Echo: héllo\n😀$/],
    ["get-sum", { a: 19, b: 23 }, /is 42/],
    ["get-sum", { a: "many" }, /^Error: Invalid arguments/],
    ["get-tiny-image", {}, /MCP logo/],
    ["get-resource-links", { count: 2 }, /Resource: demo:\/\/resource/],
    ["get-resource-reference", {}, /plaintext resource/],
    ["get-structured-content", { location: "Chicago" }, /^\{"temperature":\d+/],
    ["trigger-long-running-operation", { duration: 0.3, steps: 3 }, /completed/],
  ];
  const said = await runAgent(
    cases.map(([tool, input]) => [tool, input]),
    server,
  );
  for (const [at, [, , expected]] of cases.entries()) assert.match(said("observation")[at], expected);
  assert.equal(said("progress").length, 3);
  assert.deepEqual(said("answer"), ["Done."]);
}

async function freePort(): Promise<number> {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address() as AddressInfo;
  await once(listener.close(), "close");
  return port;
}

const everything = [...node, packaged("server-everything")];
test("an agent uses server-everything over stdio", () => useEverything([...everything, "stdio"]));
for (const [transport, path] of Object.entries({ streamableHttp: "mcp", sse: "sse" })) {
  test(`an agent uses server-everything over ${transport}`, async (context) => {
    const port = await freePort();
    context.after((await start([...everything, transport], /on port/, { PORT: port })).stop);
    await useEverything([`http://127.0.0.1:${port}/${path}`]);
  });
}

test("an agent uses server-filesystem", async () => {
  const folder = realpathSync(mkdtempSync("results/with space "));
  const path = `${folder}/note.txt`;
  const calls: [string, object][] = [
    ["write_file", { path, content: "Dear reader" }],
    ["read_text_file", { path }],
    ["read_text_file", { path: `${folder}/missing.txt` }],
  ];
  const said = await runAgent(calls, [...node, packaged("server-filesystem"), folder]);
  assert.equal(readFileSync(path, "utf8"), "Dear reader");
  assert.equal(said("observation")[1], "Dear reader");
  assert.match(said("observation")[2], /^Error: .*ENOENT/);
});

test("an agent uses the TypeScript SDK's stateless server", async (context) => {
  const http = await start([...node, "sdk_peer.ts", "server", "http"]);
  context.after(http.stop);
  for (const server of [[http.line], [...node, "sdk_peer.ts", "server", "stdio"]]) {
    const said = await runAgent([["echo", { text: "hi" }]], server);
    assert.deepEqual(said("observation"), ["hi"]);
    if (server.length === 1) assert.deepEqual(said("client"), ["2026-07-28"]);
  }
});

const ours = await start([peer, "server", "http"]);
after(ours.stop);
const text = (said: string): object[] => [{ type: "text", text: said }];

for (const era of ["handshake", "stateless"]) {
  for (const [transport, server] of Object.entries({ http: [ours.line], stdio: [peer, "server", "stdio"] })) {
    test(`the TypeScript client uses our server: ${era}, ${transport}`, async (context) => {
      const client = await connect(era, server, { elicitation: {} });
      context.after(() => client.close());
      client.setRequestHandler("elicitation/create", async () => ({
        action: "accept",
        content: { username: "ada", email: "ada@example.com" },
      }));
      assert.ok((await client.listTools()).tools.some((tool) => tool.name === "echo"));
      const simple = await client.callTool({ name: "test_simple_text" });
      assert.deepEqual(simple.content, text("This is a simple text response for testing."));
      const failed = await client.callTool({ name: "test_error_handling" });
      assert.deepEqual(
        [failed.isError, failed.content],
        [true, text("This tool intentionally returns an error for testing")],
      );
      const located = await client.callTool({ name: "locate", arguments: { region: " Zürich" } });
      assert.deepEqual(located.structuredContent, { region: " Zürich" });
      const asked = await client.callTool({ name: "test_elicitation", arguments: { message: "Who?" } });
      assert.match(JSON.stringify(asked.content), /ada@example.com/);
      const seen: number[] = [];
      // This client drops a report that it reads together with the result, so the call is given none.
      const stop = new AbortController();
      const onprogress = ({ progress }: { progress: number }): void => {
        seen.push(progress);
        if (progress === 100) stop.abort("seen enough");
      };
      await assert.rejects(client.callTool({ name: "report" }, { onprogress, signal: stop.signal }));
      assert.deepEqual(seen, [0, 50, 100]);
    });

    test(`the Python client uses our server: ${era}, ${transport}`, async () => {
      const version = await output(["python/bin/python", "python_client.py", era, ...server]);
      assert.equal(version.trim(), era === "handshake" ? "2025-11-25" : "2026-07-28");
    });
  }
}

test("the 1.x TypeScript client uses our server", async (context) => {
  const client = new OldClient({ name: "interop", version: "1" });
  await client.connect(new OldHttp(new URL(ours.line)));
  context.after(() => client.close());
  assert.deepEqual((await client.callTool({ name: "echo", arguments: { text: "hi" } })).content, text("hi"));
});
