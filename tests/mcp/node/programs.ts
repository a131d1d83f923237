import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

export const peer: string = process.env.MCP_PEER ?? "";
export const node: string[] = [process.execPath, "--no-warnings", "--import", "./loopback.ts"];

export function packaged(name: string): string {
  return `node_modules/@modelcontextprotocol/${name}/dist/index.js`;
}

/** The standard output of a command that succeeds. */
export async function output([program, ...words]: string[]): Promise<string> {
  return (await promisify(execFile)(program, words, { timeout: 120_000 })).stdout;
}

export interface Running {
  /** The first line that matched. */
  line: string;
  stop(): void;
}

/** Starts a server, and waits until it prints a line that says it is ready. */
export async function start([program, ...words]: string[], ready = /^http:/, env = {}): Promise<Running> {
  const child = spawn(program, words, { env: { ...process.env, ...env } });
  const stop = (): void => void child.kill("SIGKILL");
  process.on("exit", stop);
  const line = await new Promise<string>((resolve, reject) => {
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on("line", (text) => ready.test(text) && resolve(text));
    }
    once(child, "exit").then(() => reject(new Error(`${program} ended before it was ready`)), reject);
  });
  child.once("exit", () => process.off("exit", stop));
  return { line, stop };
}
