// The official conformance suite. A client that does nothing passes some scenarios, so the checks are counted too.
import assert from "node:assert/strict";
import { globSync, mkdtempSync, readFileSync } from "node:fs";
import { after, describe, test } from "node:test";
import { node, output, packaged, peer, start } from "./programs.ts";

const versions = ["2025-11-25", "2026-07-28"];
/** How many checks pass in each of `versions`; 0 where the scenario does not apply. */
type Counts = Record<string, [number, number]>;

const client: Counts = {
  initialize: [1, 0],
  tools_call: [2, 2],
  "sse-retry": [3, 0],
  "elicitation-sep1034-client-defaults": [5, 0],
  "json-schema-2020-12-preservation": [9, 9],
  "request-metadata": [0, 6],
  "http-standard-headers": [0, 3],
  "http-custom-headers": [0, 18],
  "http-invalid-tool-headers": [0, 12],
  "json-schema-ref-no-deref": [0, 1],
  "sep-2322-client-request-state": [0, 5],
};

const server: Counts = {
  "server-initialize": [3, 0],
  "server-session-lifecycle": [3, 0],
  "server-stateless": [0, 29],
  ping: [2, 0],
  "logging-set-level": [2, 0],
  "tools-list": [3, 4],
  "tools-call-simple-text": [2, 2],
  "tools-call-image": [2, 2],
  "tools-call-audio": [2, 2],
  "tools-call-embedded-resource": [2, 2],
  "tools-call-mixed-content": [2, 2],
  "tools-call-error": [2, 2],
  "tools-call-with-progress": [2, 2],
  "tools-call-with-logging": [2, 0],
  "tools-call-sampling": [2, 0],
  "tools-call-elicitation": [2, 0],
  "json-schema-2020-12": [8, 8],
  "server-sse-multiple-streams": [1, 1],
  "dns-rebinding-protection": [2, 2],
  caching: [0, 4],
  "http-header-validation": [0, 14],
  "http-custom-header-server-validation": [0, 10],
};

// docs/mcp.md lists the same.
const scenariosOutOfScope =
  /^(auth\/|authorization-|resources-|prompts-|completion-|tasks-|sep-2164-|sep-2640-|elicitation-sep1034-defaults$|elicitation-sep1330-|input-required-result-|server-sse-polling$)/;
const checksOutOfScope = /^sep-2549-(prompts|resources)-/;

interface Check {
  id: string;
  status: string;
  errorMessage?: string;
}

const suite = [...node, packaged("conformance")];

async function play(words: string[], expected: number): Promise<void> {
  const folder = mkdtempSync("results/");
  const printed = await output([...suite, ...words, "-o", folder]).catch((error: Error) => error);
  const checks: Check[] = JSON.parse(readFileSync(globSync(`${folder}/**/checks.json`)[0], "utf8"));
  const bad = checks.filter((check) => check.status === "FAILURE" || check.status === "WARNING");
  const unexcused = bad.filter((check) => !checksOutOfScope.test(check.id));
  assert.deepEqual(
    unexcused.map((check) => `${check.id}: ${check.errorMessage}`),
    [],
  );
  if (bad.length === 0) assert.ifError(printed instanceof Error ? printed : null);
  assert.equal(checks.filter((check) => check.status === "SUCCESS").length, expected);
}

function playAll(counts: Counts, words: string[]): void {
  for (const [scenario, expected] of Object.entries(counts)) {
    for (const [at, version] of versions.entries()) {
      const chosen = [...words, "--scenario", scenario, "--spec-version", version];
      if (expected[at] > 0) test(`${scenario} ${version}`, () => play(chosen, expected[at]));
    }
  }
}

const ours = await start([peer, "server", "http"]);
after(ours.stop);

describe("client", () => playAll(client, ["client", "--command", `${peer} scenario`]));
describe("server", { concurrency: 2 }, () => playAll(server, ["server", "--url", ours.line]));

test("every scenario is either played or out of scope", async () => {
  const names = [...(await output([...suite, "list"])).matchAll(/^ {2}- (\S+)/gm)].map((match) => match[1]);
  assert.ok(names.length > 100);
  assert.deepEqual(
    names.filter((name) => !(name in client || name in server || scenariosOutOfScope.test(name))),
    [],
  );
});
