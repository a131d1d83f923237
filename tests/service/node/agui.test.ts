import assert from "node:assert/strict";
import { once } from "node:events";
import { get } from "node:http";
import { afterEach, mock, test } from "node:test";
import { type BaseEvent, HttpAgent, type RunAgentParameters } from "@ag-ui/client";
import { type Service, startService, startWithModel } from "./servers.ts";

// The client only warns of an event or a field that it does not know.
const warnings = mock.method(console, "warn");
afterEach(() =>
  assert.deepEqual(
    warnings.mock.calls.map((call) => call.arguments),
    [],
  ),
);

type Seen = BaseEvent & Record<string, unknown>;

class Client extends HttpAgent {
  constructor(service: Service, who = "ada") {
    super({
      url: `${service.url}/agent`,
      threadId: "thread",
      headers: { Authorization: `Bearer ${who.padEnd(16, "-")}` },
    });
  }

  async events(parameters: RunAgentParameters, heard?: (event: Seen) => void): Promise<Seen[]> {
    const events: Seen[] = [];
    const runId = crypto.randomUUID();
    await this.runAgent(
      { ...parameters, runId },
      { onEvent: ({ event }) => void (events.push(event) && heard?.(event)) },
    );
    const last = events.at(-1);
    assert.ok(last?.type === "RUN_ERROR" || (last?.type === "RUN_FINISHED" && last.runId === runId));
    return events;
  }

  ask(content: string, heard?: (event: Seen) => void): Promise<Seen[]> {
    this.addMessage({ id: crypto.randomUUID(), role: "user", content });
    return this.events({}, heard);
  }

  answer(approved: boolean, asked: Client = this): Promise<Seen[]> {
    const payload = { approved };
    return this.events({
      resume: asked.pendingInterrupts.map(({ id }) => ({ interruptId: id, status: "resolved", payload })),
    });
  }

  said(role: string): unknown[] {
    return this.messages.filter((message) => message.role === role && message.content).map(({ content }) => content);
  }

  calls(): [string, unknown][] {
    const calls = this.messages.flatMap((message) => (message.role === "assistant" && message.toolCalls) || []);
    return calls.map((call) => [call.function.name, JSON.parse(call.function.arguments)]);
  }
}

test("an approval is an interrupt, and its resume makes the call", async (t) => {
  const client = new Client(await startService(t));
  await client.ask("Please refund my order");
  assert.equal(client.pendingInterrupts.length, 1);
  assert.equal(client.said("tool").length, 1);
  assert.deepEqual((await client.answer(true)).at(-1)?.outcome, { type: "success" });
  assert.deepEqual(client.calls(), [
    ["find_order", { order: 7 }],
    ["refund", { order: 7, euros: 49 }],
  ]);
  assert.equal(client.said("tool").at(-1), "Refunded 49 EUR of order 7.");
  assert.match(String(client.said("assistant").at(-1)), /^Done/);
});

test("one client cannot approve another's call", async (t) => {
  const service = await startService(t);
  const ada = new Client(service);
  await ada.ask("A refund");
  assert.equal((await new Client(service, "bob").answer(true, ada)).at(-1)?.code, "not_found");
  await ada.answer(false);
  assert.match(String(ada.said("tool").at(-1)), /denied/);
});

test("a thread is a session that only its client has", async (t) => {
  const service = await startWithModel(t);
  const history = async (who: string, content: string): Promise<string[]> => {
    const running = new Client(service, who).ask(content);
    const call = await service.asked();
    call.finish({ content: "Noted." });
    await running;
    return call.messages.slice(1).map((message) => message.content);
  };
  await history("ada", "My secret");
  assert.deepEqual(await history("bob", "Tell me"), ["Tell me"]);
  assert.deepEqual(await history("ada", "And?"), ["My secret", "Noted.", "And?"]);
});

test("reasoning is apart from the answer, and a reply that broke off is withdrawn", async (t) => {
  const service = await startWithModel(t);
  const client = new Client(service);
  const running = client.ask("Hi", (event) => event.delta === "Half" && broken.response.destroy());
  const broken = await service.asked();
  broken.send({ content: "Half" });
  const whole = await service.asked();
  whole.send({ reasoning_content: "Hm." });
  whole.finish({ content: "Whole." });
  await running;
  assert.deepEqual(
    [client.said("user"), client.said("reasoning"), client.said("assistant")],
    [["Hi"], ["Hm."], ["Whole."]],
  );
});

test("a team's agents are subagents, with an approval two deep", async (t) => {
  const client = new Client(await startService(t, [], process.env.TEAM_SERVICE));
  const named = (events: Seen[], type: string): Seen[] => events.filter((event) => event.type === type);
  const before = await client.ask("Go");
  assert.deepEqual(
    named(before, "SUBAGENT_STARTED")
      .map(({ name }) => name)
      .sort(),
    ["crew", "down", "shop", "thinker"],
  );
  assert.equal(named(before, "SUBAGENT_ERROR").length, 1);
  await client.answer(true);
  assert.equal(client.calls().filter(([name]) => name === "refund").length, 1);
  assert.equal(client.said("tool").filter((text) => text === "Refunded 49 EUR of order 7.").length, 1);
  assert.equal(client.said("assistant").at(-1), "All done.");
});

function post(service: Service, body: object, signal?: AbortSignal, secret = "0123456789abcdef"): Promise<Response> {
  const headers = { authorization: `Bearer ${secret}` };
  return fetch(`${service.url}/agent`, { method: "POST", headers, body: JSON.stringify(body), signal });
}

const hello = { threadId: "t", runId: "r", messages: [{ id: "u", role: "user", content: "Hi" }] };

test("past its bound it refuses, and a client that leaves cancels its run", async (t) => {
  const service = await startWithModel(t, ["--max-runs", "1"]);
  const leaving = new AbortController();
  await post(service, hello, leaving.signal);
  const call = await service.asked();
  assert.equal((await post(service, hello)).status, 503);
  leaving.abort();
  await once(call.response, "close");
  while ((await post(service, {})).status === 503);
  assert.equal((await post(service, hello)).status, 200);
});

test("it says what is wrong with a request", async (t) => {
  const service = await startService(t);
  assert.equal((await post(service, hello, undefined, "short")).status, 401);
  assert.match(await (await post(service, { runId: "r" })).text(), /threadId/);
  const [misnamed] = await once(get(service.url, { headers: { host: "other.test" } }), "response");
  assert.equal(misnamed.resume().statusCode, 403);
});

test("at SIGTERM a run in flight finishes, and no other starts", async (t) => {
  const service = await startWithModel(t);
  const client = new Client(service);
  const running = client.ask("Hi");
  const call = await service.asked();
  const exit = once(service.process, "exit");
  service.process.kill("SIGTERM");
  assert.match(await service.line(), /1 runs in flight/);
  while ((await post(service, {})).status !== 503);
  call.finish({ content: "Bye." });
  await running;
  assert.deepEqual(client.said("assistant"), ["Bye."]);
  assert.deepEqual(await exit, [0, null]);
});
