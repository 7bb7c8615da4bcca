import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";

import { Blocked, Client, Invalid, NotFound, Unauthenticated } from "../src/index.js";
import { loseReply, Scene, throwing } from "./support.js";

test("a checkpoint whose reply is lost is made once, and reaches the brief and the feed", async () => {
  const scene = new Scene("reviewed");
  const held = await scene.hold();
  const { cursor } = await scene.client.events({ after: "now", case: held.id });
  scene.on("/checkpoints", loseReply);
  assert.equal(await held.checkpoint("assessed", { summary: "The shade is cracked." }), 1);
  assert.match((await held.brief()).text, /shade is cracked/);
  const { events } = await scene.client.events({ after: cursor, case: held.id, wait: Infinity });
  assert.equal(events.filter(({ type }) => type.startsWith("checkpoint")).length, 1);
});

test("an abort ends a request that the server is holding", async () => {
  const controller = new AbortController();
  const aborted: unknown[] = [];
  const client = new Client({
    fetch: (url, request) => {
      if (url.searchParams.has("wait")) controller.abort();
      aborted.push(request.signal?.aborted);
      return fetch(url, request);
    },
  });
  const waiting = client.events({ after: "now", type: "none", wait: 600, signal: controller.signal });
  await assert.rejects(waiting, { name: "AbortError" });
  assert.deepEqual(aborted, [false, true]);
});

test("a case is held until its last holder leaves, even by an error", async () => {
  const scene = new Scene("reviewed");
  const holder = async (id: string) => {
    return (await scene.client.request("get", "/cases/{case_id}", { path: { case_id: id } })).lease_holder;
  };
  const held = await scene.hold();
  await assert.rejects(scene.client.case(scene.task, throwing(new RangeError())), RangeError);
  await assert.rejects(new Client({ token: process.env.SUBSTITUTE_TOKEN }).hold({ id: held.id }), Blocked);
  await Promise.all([held.release(), held.release()]);
  assert.equal(await holder(held.id), null);
  await assert.rejects(held.checkpoint("late"), /released/);
});

test("the lease is renewed each minute until the release", async ({ mock }) => {
  mock.timers.enable({ apis: ["setInterval"] });
  const scene = new Scene("reviewed");
  const held = await scene.hold();
  const renewed = await new Promise<Response>((resolve) => {
    scene.on("/heartbeat", (deliver) => deliver().then((reply) => (resolve(reply), reply)));
    mock.timers.tick(60_000);
  });
  await held.release();
  mock.timers.tick(60_000);
  assert.deepEqual([renewed.status, scene.requests.filter(({ path }) => path.endsWith("heartbeat")).length], [200, 1]);
});

test("a closed case can be held again, to read it", async () => {
  const scene = new Scene("reviewed");
  await scene.client.case(scene.task, async (held) => {
    await held.complete("look", { found: true });
    await held.close("resolved");
  });
  const { workflow, reference } = scene.task;
  const { record } = await scene.client.hold({ workflow, reference });
  assert.deepEqual([record.status, record.outcomes[0]?.result], ["closed", { found: true }]);
});

test("a mistake gets an error that names it, and no error or log shows the token", async () => {
  const { client, task } = new Scene("reviewed");
  assert.throws(() => new Client({ url: "casekeep" }), /CASEKEEP_URL/);
  await assert.rejects(client.hold({ id: "ticket-1" }), /UUID/);
  await assert.rejects(client.hold({ workflow: "reviewed", reference: "none" }), NotFound);
  await assert.rejects(client.hold({ ...task, deadline: "soon" }), (error) => {
    return error instanceof Invalid && "deadline" in (error.problem?.errors ?? {});
  });
  await assert.rejects(client.request("get", "/cases/{case_id}", { path: { case_id: ".." } }), /`case_id`/);
  const stranger = new Client({ token: "open-sesame" });
  await assert.rejects(stranger.events(), (error) => {
    return error instanceof Unauthenticated && !inspect([error, stranger], { depth: null }).includes("sesame");
  });
});
