import assert from "node:assert/strict";
import { test } from "node:test";

import { generateText, type ModelMessage, stepCountIs, tool } from "ai";
import { z } from "zod";

import { guardedTool, resume, type ToolCallOptions } from "../src/ai/index.js";
import { ASKED, askingFor, heardBy } from "./model.js";
import { approve, REFUND, Scene, throwing } from "./support.js";

class CardDeclined extends Error {}

async function agent(scene: Scene, amount = "40.00", id = "call", more: Record<string, object> = {}) {
  const held = await scene.hold();
  const refund = tool({
    inputSchema: z.object({ order: z.string(), amount: z.string() }),
    execute: (input, { idempotencyKey = "" }: ToolCallOptions) => scene.refund(input, { idempotencyKey }),
    toModelOutput: () => ({ type: "text", value: "The tool's own words." }),
  });
  const tools = { refund: guardedTool(held, refund, { ...REFUND, rejects: [CardDeclined], readback: scene.readback }) };
  const model = askingFor({ [id]: { order: scene.order, amount }, ...more });
  const run = async (messages: ModelMessage[]) => {
    const { response } = await generateText({ model, tools, messages, stopWhen: stepCountIs(3) });
    return [...messages, ...response.messages];
  };
  return { held, tools, run, heard: () => heardBy(model)[0]?.text ?? "" };
}

test("a call that needs no approval does not pause, and a replay gets its receipt", async () => {
  const scene = new Scene("unreviewed");
  const { run, heard } = await agent(scene);
  await run(ASKED);
  assert.match(heard(), /own words/);
  const messages = await run(ASKED);
  assert.match(heard(), /Done: refund of 40.00 USD.*refund-1/);
  assert.deepEqual([scene.calls.length, !!scene.calls[0]?.key], [1, true]);

  const again = await run([...messages, ...ASKED]);
  assert.match(JSON.stringify(again.at(-1)), /tool-approval-request/, "A reused ID is another call, which must wait.");
});

test("an approval response is no approval", async () => {
  const scene = new Scene("reviewed");
  const { held, tools, run, heard } = await agent(scene);
  const paused = await run(ASKED);
  const { messages, waiting } = await resume(paused, tools);
  assert.deepEqual([messages, waiting.map((each) => each.for)], [paused, ["approval"]]);

  const approvalId = /"approvalId":"(.*?)"/.exec(JSON.stringify(paused))?.[1] ?? "";
  await run([...paused, { role: "tool", content: [{ type: "tool-approval-response", approvalId, approved: true }] }]);
  assert.match(heard(), /waits for a reviewer/);
  assert.equal(scene.calls.length, 0);

  await approve(held, { amount: "25.00" });
  const resumed = await resume(paused, tools);
  assert.deepEqual(await resume(resumed.messages, tools), resumed);
  await run(resumed.messages);
  assert.match(heard(), /25.00 USD.*lowered/);
});

test("the model is told not to repeat a call that got no answer", async () => {
  const { run, heard } = await agent(Object.assign(new Scene("unreviewed"), { answer: throwing(new Error()) }));
  await run(ASKED);
  assert.match(heard(), /may have happened.*Do not ask/);
});

test("a replay does not send a rejected call again", async () => {
  const scene = Object.assign(new Scene("unreviewed"), { answer: throwing(new CardDeclined("No such card.")) });
  const { run, heard } = await agent(scene);
  for (const messages of [ASKED, ASKED]) {
    await run(messages);
    assert.match(heard(), /Not done.*No such card/);
  }
  assert.equal(scene.calls.length, 1);
});

test("the model hears of an amount that is no number", async () => {
  const { run, heard } = await agent(new Scene("unreviewed"), "forty");
  await run(ASKED);
  assert.match(heard(), /Not done.*exact number/);
});

test("a model that lost its answer is told before it may ask for a second effect", async () => {
  const scene = new Scene("unreviewed");
  scene.readback = ({ amount }) => ({ amount: amount ?? undefined });
  await (await agent(scene)).run(ASKED);

  const same = await agent(scene, "40.00", "new-1");
  await same.run(ASKED);
  assert.match(same.heard(), /already did a refund of 40.00 USD.*refund-1/);

  const reworded = await agent(scene, "39.00", "new-2");
  const told = await reworded.run(ASKED);
  assert.match(reworded.heard(), /Not done.*already did a refund of 40.00 USD/);
  assert.equal(scene.calls.length, 1);
  await reworded.run([...told, ...ASKED]);
  assert.equal(scene.calls.length, 2);
});

test("a lost response makes a request in other words wait", async () => {
  const scene = Object.assign(new Scene("unreviewed"), { answer: throwing(new Error()) });
  await (await agent(scene)).run(ASKED);
  const { run, tools } = await agent(scene, "39.00", "new");
  const { waiting } = await resume(await run(ASKED), tools);
  assert.deepEqual([waiting.map((each) => each.for), scene.calls.length], [["reconciliation"], 1]);
});

test("a request in other words replaces an unsent one, and not one made with it", async () => {
  const scene = new Scene("reviewed");
  await (await agent(scene)).run(ASKED);
  const { held, run, tools } = await agent(scene, "39.00", "new-1", {
    "new-2": { order: scene.order, amount: "5.00" },
  });
  const { waiting } = await resume(await run(ASKED), tools);
  const statuses = (await held.read()).outcomes.map(({ proposal }) => proposal?.status);
  assert.deepEqual([statuses, waiting.length], [["withdrawn", "pending", "pending"], 2]);
});
