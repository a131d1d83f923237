import assert from "node:assert/strict";
import { after, type TestContext, test } from "node:test";
import { chromium, type Page } from "playwright-core";
import { type Service, startService, startWithModel } from "./servers.ts";

const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-quic"] });
after(() => browser.close());

async function open(t: TestContext, service: Service): Promise<Page> {
  const page = await browser.newPage({ viewport: { width: 680, height: 520 } });
  const errors: Error[] = [];
  page.on("pageerror", (error) => errors.push(error));
  t.after(() => assert.deepEqual(errors, []));
  await page.goto(service.url);
  return page;
}

async function say(page: Page, text: string): Promise<void> {
  await page.getByLabel("Your message").fill(text);
  await page.getByRole("button", { name: "Send" }).click();
}

test("it shows the calls, and its buttons deny and approve", async (t) => {
  const page = await open(t, await startService(t));
  await say(page, "Please refund my order.");
  await page.getByRole("button", { name: "Deny" }).waitFor();
  await page.screenshot({ path: "page.png", clip: { x: 0, y: 0, width: 680, height: 520 } });
  await page.getByRole("button", { name: "Deny" }).click();
  await page.getByText("nothing was refunded.").waitFor();
  await say(page, "Refund it after all.");
  await page.getByRole("button", { name: "Approve" }).click();
  await page.getByText("on its way back to you.").waitFor();
  const calls = await page.locator(".call").allTextContents();
  assert.equal(calls.length, 4);
  assert.match(calls[1], /denied/);
  assert.equal(calls[3], 'refund {"order":7,"euros":49}Refunded 49 EUR of order 7.');
});

test("the answer streams, withdrawn text goes, and markup stays text", async (t) => {
  const service = await startWithModel(t);
  const page = await open(t, service);
  const markup = "<b>bold</b><img src=x><script>document.title = 'ran'</script>";
  await say(page, markup);
  const broken = await service.asked();
  broken.send({ content: "Half" });
  await page.getByText("Half").waitFor();
  broken.response.destroy();
  const call = { index: 0, id: "c", function: { name: markup, arguments: JSON.stringify({ markup }) } };
  (await service.asked()).finish({ reasoning_content: markup, tool_calls: [call] });
  (await service.asked()).finish({ content: markup });
  await page.locator(".assistant", { hasText: "bold" }).waitFor();
  assert.deepEqual(await page.locator(".user, .reasoning, .assistant").allTextContents(), [markup, markup, markup]);
  assert.ok((await page.locator(".call").textContent())?.startsWith(markup));
  assert.equal(await page.locator("#log :not(div)").count(), 0);
});

test("it says when a run fails", async (t) => {
  const service = await startWithModel(t);
  const page = await open(t, service);
  await say(page, "Hi");
  (await service.asked()).response.writeHead(401).end();
  await page.getByText("The run failed (auth).").waitFor();
});
