import { Client, type ClientCapabilities, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

/** The official client, connected to a URL or to a command. */
export async function connect(era: string, server: string[], capabilities: ClientCapabilities = {}): Promise<Client> {
  const versionNegotiation = era === "stateless" ? { mode: { pin: "2026-07-28" } } : undefined;
  const client = new Client({ name: "official", version: "1" }, { capabilities, versionNegotiation });
  const [command, ...args] = server;
  const overHttp = command.startsWith("http:");
  await client.connect(
    overHttp ? new StreamableHTTPClientTransport(new URL(command)) : new StdioClientTransport({ command, args }),
  );
  return client;
}
