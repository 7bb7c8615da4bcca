import assert from "node:assert/strict";
import { test } from "node:test";

import * as casekeep from "../src/index.js";
import { approve, latest, loseReply, loseRequest, REFUND, reviewer, Scene, throwing } from "./support.js";

const { ApprovalPending, ChangesRequested, DifferentEffect, Failed, OutcomeUnknown, Unavailable } = casekeep;

class CardDeclined extends Error {}

test("an approved effect is sent once, however often and however many at once ask", async () => {
  const scene = new Scene("reviewed");
  const { held, refund } = await scene.guarded({
    correlation: "id",
    rationale: ({ amount }) => `Owed ${amount ?? ""}.`,
  });
  await assert.rejects(refund(), ApprovalPending);
  await assert.rejects(refund({ order: "another" }), DifferentEffect);
  await approve(held);
  const results = await Promise.all([refund(), refund({ amount: 40 })]);
  assert.deepEqual(
    results.map(({ called, receipt }) => [called, receipt]),
    [true, false].map((called) => [called, { id: "refund-1" }]),
  );
  await assert.rejects(refund({ amount: "41.00" }), DifferentEffect);
  const { attempt, proposal } = await latest(held);
  assert.deepEqual(scene.calls, [{ args: { order: scene.order, amount: "40.00" }, key: attempt?.idempotency_key }]);
  assert.deepEqual([attempt?.correlation_id, proposal.rationale], ["refund-1", "Owed 40."]);
});

test("a waiting call sends the lower amount in its own unit, whatever became of the caller's objects", async () => {
  const scene = new Scene("reviewed");
  const { held, refund } = await scene.guarded({ scale: "minor", wait: Infinity });
  const items = ["lamp"];
  scene.on("/events", async (deliver) => {
    items.push("sofa");
    await approve(held, { amount: "8.29" });
    return deliver();
  });
  assert.equal((await refund({ amount: 4000, items })).effect.amount, "8.29");
  assert.deepEqual(scene.calls[0]?.args, { order: scene.order, amount: 829, items: ["lamp"] });
});

test("an edit made just before the permission is what is sent", async () => {
  const scene = new Scene("reviewed");
  const { held, refund } = await scene.guarded();
  const asked = { note: new Date("2030-01-01") };
  await assert.rejects(refund(asked), ApprovalPending);
  await approve(held);
  scene.on("/dispatch", async (deliver) => {
    await approve(held, { arguments: { note: "2031-01-01T00:00:00.000Z" } });
    return deliver();
  });
  await refund(asked);
  assert.deepEqual(
    scene.calls.map(({ args }) => args.note),
    [new Date("2031-01-01")],
  );
});

test("a lower amount is not sent while a hidden argument holds the old one", async () => {
  const scene = new Scene("reviewed");
  const { held, refund } = await scene.guarded({ hidden: ["payload"] });
  await assert.rejects(refund({ payload: { total: 40 } }), ApprovalPending);
  await approve(held, { amount: "25.00" });
  await assert.rejects(refund({ payload: { total: 40 } }), ChangesRequested);
  assert.deepEqual(scene.calls, []);
});

const UNKNOWN = {
  "a throw": throwing(new Error("Oops.")),
  "a listed error that a broken connection caused": throwing(new CardDeclined("", { cause: { code: "ECONNRESET" } })),
  "a returned failure": () => ({ status: "failed" }),
  false: () => false,
  "a returned error": () => new CardDeclined(),
  "a 503 response": () => new Response("Busy", { status: 503 }),
  "a failure in a 200 response": () => Response.json({ ok: false }),
  "a failure that is too long to keep": () => ({ ok: false, log: "é".repeat(150_000) }),
  "a stream": () => new ReadableStream(),
};
for (const [name, answer] of Object.entries(UNKNOWN)) {
  test(`${name} leaves the outcome unknown, and nothing is sent again`, async () => {
    const scene = Object.assign(new Scene("unreviewed"), { answer });
    const { refund } = await scene.guarded({ rejects: [CardDeclined] });
    await assert.rejects(refund(), { name: "OutcomeUnknown", attemptStatus: "unknown" });
    await assert.rejects(refund(), OutcomeUnknown);
    assert.equal(scene.calls.length, 1);
  });
}

test("a rejection allows another attempt", async () => {
  const scene = new Scene("unreviewed");
  const { refund } = await scene.guarded({ rejects: [CardDeclined, (returned) => returned === "no"] });
  scene.answer = throwing(new CardDeclined());
  await assert.rejects(refund(), CardDeclined);
  scene.answer = () => "no";
  await assert.rejects(refund(), Failed);
  scene.answer = () => Response.json({ id: 7 });
  const { receipt, value } = await refund();
  assert.deepEqual([receipt, await (value as Response).json(), scene.calls.length], [{ id: 7 }, { id: 7 }, 3]);
});

test("a readback that finds nothing allows no second send, and one that finds it verifies", async () => {
  const scene = Object.assign(new Scene("unreviewed"), { answer: throwing(new Error("Lost.")) });
  let readback: () => casekeep.Sighting | null = () => null;
  const { refund } = await scene.guarded({ readback: () => readback() });
  await assert.rejects(refund(), OutcomeUnknown);
  readback = throwing(new Error("The shop is down."));
  await assert.rejects(refund(), OutcomeUnknown);
  readback = () => ({ subject: scene.order, amount: "40.00" });
  assert.deepEqual([(await refund()).status, scene.calls.length, scene.warnings.length], ["succeeded", 1, 1]);
});

test("a credential reaches the function and never Casekeep", async () => {
  const scene = Object.assign(new Scene("unreviewed"), { answer: () => ({ echo: "Used open-sesame." }) });
  const { refund } = await scene.guarded();
  assert.deepEqual((await refund({ shopApiKey: "open-sesame" })).receipt, { echo: "Used [hidden]." });
  assert.equal(scene.calls[0]?.args.shopApiKey, "open-sesame");
  assert.doesNotMatch(JSON.stringify(scene.requests), /sesame|shopApiKey/);
});

for (const clock of ["monotonic", "wall"]) {
  test(`a permission that ran out on its way, by the ${clock} clock, is not used`, async ({ mock }) => {
    const scene = new Scene("unreviewed");
    const { held, refund } = await scene.guarded();
    const source: { now: () => number } = clock === "wall" ? Date : performance;
    const real = source.now.bind(source);
    scene.on("/dispatch", async (deliver) => {
      const reply = await deliver();
      mock.method(source, "now", () => real() + 86_400_000);
      return reply;
    });
    await refund();
    assert.deepEqual([scene.calls.length, (await latest(held)).attempt_count], [1, 2]);
  });
}

test("a permission whose reply was lost is reported as not sent", async () => {
  const scene = new Scene("unreviewed");
  const { held, refund } = await scene.guarded();
  scene.on("/dispatch", loseReply, 2);
  await assert.rejects(refund(), Unavailable);
  scene.on("/dispatch", loseReply, 1);
  await refund();
  assert.deepEqual([scene.calls.length, (await latest(held)).attempt_count], [1, 2]);
});

test("a replayed permission is not used", async () => {
  const scene = new Scene("unreviewed");
  const { held, refund } = await scene.guarded();
  scene.on("/dispatch", loseReply);
  await refund();
  assert.deepEqual([scene.calls.length, (await latest(held)).attempt_count], [1, 2]);
});

test("a report outlives an outage, and the release of the case", async () => {
  const scene = new Scene("unreviewed");
  const { held, refund } = await scene.guarded();
  scene.on("/report", loseRequest, 4);
  assert.equal((await refund()).status, "unreported");
  await held.release();
  const { status, receipt } = await (await scene.guarded()).refund();
  assert.deepEqual([status, receipt, scene.calls.length], ["acknowledged", { id: "refund-1" }, 1]);
});

test("a release waits for a send that is under way, which may hold the case itself", async () => {
  const scene = new Scene("unreviewed");
  const { held, refund } = await scene.guarded();
  scene.answer = () => scene.client.case(scene.task, (inner) => inner.checkpoint("sending"));
  const sending = refund();
  await held.release();
  assert.deepEqual([(await sending).receipt, scene.requests.at(-1)?.path.split("/").at(-1)], [1, "pause"]);
});

test("an abort during the dispatch sends nothing, and leaves nothing unknown", async () => {
  const [scene, controller] = [new Scene("unreviewed"), new AbortController()];
  const { held, refund } = await scene.guarded({ signal: controller.signal });
  scene.on("/dispatch", (deliver) => deliver().finally(() => controller.abort()));
  await assert.rejects(refund(), { name: "AbortError" });
  assert.deepEqual([scene.calls, (await latest(held)).attempt?.status], [[], "failed"]);
});

test("another worker finishes what was proposed, and the first is fenced", async () => {
  const scene = new Scene("reviewed");
  const held = await scene.hold();
  const effect = { ...REFUND, subject: scene.order, amount: 0.1 + 0.2 };
  await assert.rejects(held.perform("refund", effect, throwing(new Error())), ApprovalPending);
  await approve(held);
  const other = await new casekeep.Client().hold({ id: held.id, takeover: true });
  await assert.rejects(held.perform("refund", effect, throwing(new Error())), casekeep.Blocked);
  assert.equal((await other.finish("refund", ({ amount }) => ({ amount }))).value?.amount, "0.30");
});

test("a refusal gives its reason", async () => {
  const { held, refund } = await new Scene("reviewed").guarded();
  await assert.rejects(refund(), ApprovalPending);
  const { id, revision } = (await latest(held)).proposal;
  const body = { revision, reason: "Not owed." };
  await reviewer.request("post", "/proposals/{proposal_id}/refuse", { path: { proposal_id: id }, body });
  await assert.rejects(refund(), { name: "Refused", reason: "Not owed." });
});

test("at a brokered destination, Casekeep sends", async () => {
  const scene = new Scene("unreviewed");
  const { refund } = await scene.guarded({ destination: "broker" });
  scene.on("/events", (deliver) => fetch(process.env.RUN_JOBS_URL ?? "").then(deliver));
  assert.deepEqual([(await refund()).called, scene.calls], [false, []]);
});

test("a call gets the result of what Casekeep sent on its approval a moment before", async () => {
  const scene = new Scene("reviewed");
  const { held, refund } = await scene.guarded({ destination: "broker" });
  await assert.rejects(refund(), ApprovalPending);
  scene.on("/proposals", async (deliver) => {
    await approve(held);
    await fetch(process.env.RUN_JOBS_URL ?? "");
    assert.equal((await latest(held)).attempt_count, 1);
    return deliver();
  });
  assert.deepEqual([(await refund()).called, scene.calls, (await latest(held)).attempt_count], [false, [], 1]);
});

test("a mistake in a guard or a call is named, and asks Casekeep nothing", async () => {
  const scene = new Scene("unreviewed");
  const { held, refund } = await scene.guarded();
  const guard = (options: object) => () => held.guard(scene.refund, { ...REFUND, ...options });
  scene.requests.length = 0;
  assert.throws(guard({ rejects: [TypeError] }), /covers a lost response/);
  assert.throws(guard({ hiden: ["x"] }), /no option `hiden`/);
  assert.throws(guard({ scale: 0.01 }), /`scale`/);
  assert.throws(
    () =>
      held.guard<{ order: string }, unknown>(function* () {
        yield 1;
      }, REFUND),
    /generator/,
  );
  await assert.rejects(refund({ amount: undefined, total: 40 }), /name the argument/);
  await assert.rejects(refund({ order: null }), /needs a subject/);
  await assert.rejects(refund({ headers: { Authorization: "x" } }), /looks like a credential/);
  await assert.rejects(refund({ tags: new Map() }), /`tags`.*no JSON form/);
  for (const amount of ["0x10", "1,000", 2 ** 53, true]) await assert.rejects(refund({ amount }), /exact number/);
  assert.deepEqual(scene.requests, []);
});
