// Measures tool calls a second and CPU per call. Each implementation is one program:
//   PROGRAM server stdio|http                                        prints its URL if it has one
//   PROGRAM client handshake|stateless WORKERS MILLISECONDS SERVER...   warms up for as long, then prints its figures
// Every client calls libagent's server, and every server is called by libagent's client.
import { parseArgs } from "node:util";
import { output, peer, start } from "./programs.ts";

const { values: options } = parseArgs({
  options: {
    workers: { type: "string", default: "64" },
    milliseconds: { type: "string", default: "1500" },
    repeat: { type: "string", default: "3" },
  },
});

const programs: string[][] = [
  [peer],
  [process.env.RMCP_PEER ?? ""],
  [process.execPath, "--no-warnings", "sdk_peer.ts"],
];

interface Figures {
  rate: number;
  client: number;
  server: number;
}

async function trial(client: string[], server: string[], era: string, transport: string): Promise<Figures> {
  const command = [...server, "server", transport];
  const http = transport === "http" ? await start(command) : undefined;
  const words = [era, options.workers, options.milliseconds, ...(http ? [http.line] : command)];
  return JSON.parse(await output([...client, ...words]).finally(http?.stop));
}

function median(numbers: number[]): number {
  return numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];
}

async function row(role: "client" | "server", era: string, transport: string): Promise<string> {
  const trials: Figures[][] = programs.map(() => []);
  for (let round = 0; round < Number(options.repeat); ++round) {
    for (const [at, program] of programs.entries()) {
      const client = role === "client" ? [...program, "client"] : [peer, "client-inline"];
      trials[at].push(await trial(client, role === "server" ? program : [peer], era, transport));
    }
  }
  const rates = trials.map((all) => median(all.map((figures) => figures.rate)));
  const costs = trials.map((all) => median(all.map((figures) => figures[role])));
  const cells = rates.map((rate, at) => `${Math.round(rate).toLocaleString("en")}, ${costs[at].toFixed(1)}`);
  const ratios = [rates[0] / Math.max(...rates.slice(1)), Math.min(...costs.slice(1)) / costs[0]];
  return `| ${[`${role}, ${transport}, ${era}`, ...cells, ...ratios.map((ratio) => `${ratio.toFixed(1)}x`)].join(" | ")} |`;
}

console.log("| Calls a second, CPU µs a call | libagent | rmcp | TypeScript SDK | Lead in calls | Lead in CPU |");
console.log("|---|---|---|---|---|---|");
for (const role of ["client", "server"] as const) {
  for (const transport of ["stdio", "http"]) {
    for (const era of ["handshake", "stateless"]) console.log(await row(role, era, transport));
  }
}
