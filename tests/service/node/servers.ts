import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import type { TestContext } from "node:test";

export interface Service {
  url: string;
  process: ChildProcess;
  /** The next line of its standard output. */
  line(): Promise<string>;
}

/** Starts a program that serves the sample's routes, until the test ends. */
export async function startService(
  test: TestContext,
  flags: string[] = [],
  program = process.env.SERVICE,
): Promise<Service> {
  const child = spawn(program ?? "", ["--port", "0", ...flags], {
    env: { ...process.env, LIBAGENT_API_KEY: "key-of-the-test-model" },
    stdio: ["ignore", "pipe", "ignore"],
  });
  test.after(() => child.kill("SIGKILL"));
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const line = async (): Promise<string> => (await lines.next()).value;
  return { url: (await line()).replace("Open ", ""), process: child, line };
}

/** One request to the model, for the test to answer. */
export class ModelCall {
  readonly messages: { role: string; content: string }[];
  readonly response: ServerResponse;

  constructor(messages: ModelCall["messages"], response: ServerResponse) {
    this.messages = messages;
    this.response = response;
  }

  send(delta: object, finish?: string): void {
    this.response.write(`data: ${JSON.stringify({ choices: [{ delta, finish_reason: finish }] })}\n\n`);
  }

  finish(delta: object): void {
    this.send(delta, "stop");
    this.response.end();
  }
}

/** Starts the service with a Chat Completions server behind it, whose requests `asked` gives in turn. */
export async function startWithModel(
  test: TestContext,
  flags: string[] = [],
): Promise<Service & { asked(): Promise<ModelCall> }> {
  const calls: ModelCall[] = [];
  const model = createServer(async (request, response) => {
    calls.push(new ModelCall(((await json(request)) as ModelCall).messages, response));
    model.emit("asked");
  });
  await once(model.listen(0, "127.0.0.1"), "listening");
  test.after(() => model.close().closeAllConnections());
  const base = `http://127.0.0.1:${(model.address() as AddressInfo).port}/v1`;
  const asked = async (): Promise<ModelCall> => calls.shift() ?? once(model, "asked").then(asked);
  return { ...(await startService(test, ["--model", "openai:test", "--base-url", base, ...flags])), asked };
}
