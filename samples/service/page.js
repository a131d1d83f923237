// An AG-UI client. Whatever a model or a tool wrote is only ever set as text.

/** @typedef {{id: string, toolCallId: string}} Interrupt */
/** @typedef {{interruptId: string, status: string, payload: {approved: boolean}}} Answer */
/**
 * @typedef {{type: string, messageId: string, role: string, delta: string, toolCallId: string, toolCallName: string,
 *   content: string, message: string, messages: {id: string}[], outcome: {type: string, interrupts?: Interrupt[]}}} AgentEvent
 */

const log = /** @type {HTMLElement} */ (document.querySelector("#log"));
const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const input = /** @type {HTMLInputElement} */ (form.querySelector("input"));
const send = /** @type {HTMLButtonElement} */ (form.querySelector("button"));

const secret = crypto.randomUUID();
const threadId = crypto.randomUUID();
/** @type {Map<string, HTMLElement>} */
const calls = new Map();

/** @type {(parent: Element | undefined, tag: string, className: string, text?: string) => HTMLElement} */
function add(parent, tag, className, text = "") {
  const element = Object.assign(document.createElement(tag), { className, textContent: text });
  parent?.append(element);
  log.scrollTop = log.scrollHeight;
  return element;
}

/** @type {(event: AgentEvent, texts: Map<string, HTMLElement>) => void} */
function show(event, texts) {
  if (event.type.endsWith("_MESSAGE_START")) texts.set(event.messageId, add(log, "div", event.role));
  if (event.type.endsWith("_MESSAGE_CONTENT")) texts.get(event.messageId)?.append(event.delta);
  if (event.type === "TOOL_CALL_START" && !calls.has(event.toolCallId)) {
    calls.set(event.toolCallId, add(log, "div", "call", `${event.toolCallName} `));
  }
  const call = calls.get(event.toolCallId);
  if (event.type === "TOOL_CALL_ARGS" && call?.childNodes.length === 1) call.append(event.delta);
  if (event.type === "TOOL_CALL_RESULT") add(call, "div", "result", event.content);
  if (event.type === "RUN_ERROR") add(log, "div", "error", event.message);
  if (event.type === "MESSAGES_SNAPSHOT") {
    for (const [id, text] of texts) if (!event.messages.some((kept) => kept.id === id)) text.remove();
  }
  log.scrollTop = log.scrollHeight;
}

/** The service keeps the thread, so only what is new is sent. @type {(news: object) => Promise<Interrupt[]>} */
async function run(news) {
  const response = await fetch("/agent", {
    method: "POST",
    headers: { authorization: `Bearer ${secret}`, "content-type": "application/json" },
    body: JSON.stringify({ threadId, runId: crypto.randomUUID(), messages: [], ...news }),
  });
  if (!response.ok || !response.body) throw new Error(await response.text());
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  /** @type {Map<string, HTMLElement>} */
  const texts = new Map();
  for (let unread = "", piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const blocks = (unread + piece.value).split("\n\n");
    unread = blocks.pop() ?? "";
    for (const block of blocks) {
      /** @type {AgentEvent} */
      const event = JSON.parse(block.slice("data: ".length));
      show(event, texts);
      if (event.type === "RUN_ERROR") return [];
      if (event.type !== "RUN_FINISHED") continue;
      if (event.outcome.type === "cancelled") throw new Error("The run was cancelled.");
      return event.outcome.interrupts ?? [];
    }
  }
  throw new Error("The answer broke off.");
}

/** @type {(interrupt: Interrupt) => Promise<Answer>} */
function decide(interrupt) {
  const choice = add(calls.get(interrupt.toolCallId), "div", "choice");
  return new Promise((resolve) => {
    for (const label of ["Approve", "Deny"]) {
      add(choice, "button", "", label).onclick = () => {
        choice.remove();
        resolve({ interruptId: interrupt.id, status: "resolved", payload: { approved: label === "Approve" } });
      };
    }
  });
}

/** @type {(error: unknown) => undefined} */
function report(error) {
  add(log, "div", "error", error instanceof Error ? error.message : String(error));
}

form.onsubmit = async (submission) => {
  submission.preventDefault();
  const content = input.value;
  add(log, "div", "user", content);
  form.reset();
  send.disabled = true;
  let interrupts = (await run({ messages: [{ id: crypto.randomUUID(), role: "user", content }] }).catch(report)) ?? [];
  while (interrupts.length > 0) {
    const resume = await Promise.all(interrupts.map(decide));
    // If the answer does not get through, the run is still waiting for one.
    interrupts = (await run({ resume }).catch(report)) ?? interrupts;
  }
  send.disabled = false;
  input.focus();
};
