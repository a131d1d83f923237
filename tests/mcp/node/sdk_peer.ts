// The TypeScript SDK's side of the benchmark. bench.ts describes the command line.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Client } from "@modelcontextprotocol/client";
import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import { type CallToolResult, createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";
import { connect } from "./sdk_client.ts";

const cpu = (): number => process.cpuUsage().user + process.cpuUsage().system;
const say = (text: string): CallToolResult => ({ content: [{ type: "text", text }] });
const inputSchema = z.object({ text: z.string() });

function makeServer(): McpServer {
  const server = new McpServer({ name: "official", version: "1" });
  server.registerTool("echo", { description: "Repeat the text.", inputSchema }, ({ text }) => say(text));
  server.registerTool("cpu", { description: "This process's CPU time in microseconds." }, () => say(`${cpu()}`));
  return server;
}

// One handshake client gets a session, which spares the SDK from building a server for each of its requests.
async function serveHttp(): Promise<void> {
  const stateless = toNodeHandler(createMcpHandler(makeServer));
  const session = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: randomUUID, enableJsonResponse: true });
  await makeServer().connect(session);
  const listener = createServer((request, response) =>
    request.headers["mcp-method"] ? stateless(request, response) : session.handleRequest(request, response),
  );
  listener.listen(0, "127.0.0.1", () =>
    console.log(`http://127.0.0.1:${(listener.address() as AddressInfo).port}/mcp`),
  );
}

async function load(client: Client, workers: number, time: number): Promise<number> {
  const end = performance.now() + time;
  let calls = 0;
  const work = async (): Promise<void> => {
    for (; performance.now() < end; ++calls) {
      const [block] = (await client.callTool({ name: "echo", arguments: { text: "hello" } })).content;
      assert.ok(block.type === "text" && block.text === "hello");
    }
  };
  await Promise.all(Array.from({ length: workers }, work));
  return calls;
}

async function drive([era, workers, time, ...server]: string[]): Promise<void> {
  const client = await connect(era, server);
  await client.listTools();
  await load(client, Number(workers), Number(time));
  const [before, began] = [cpu(), performance.now()];
  const calls = await load(client, Number(workers), Number(time));
  console.log(JSON.stringify({ rate: (calls * 1000) / (performance.now() - began), client: (cpu() - before) / calls }));
  await client.close();
}

const [role, ...words] = process.argv.slice(2);
if (role === "client") await drive(words);
else if (words[0] === "stdio") serveStdio(makeServer);
else await serveHttp();
