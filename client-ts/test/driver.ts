/** One run of the example agent, for tests/scenario. It takes the task as JSON, and prints the report. */

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import type { ModelMessage } from "ai";

import { work } from "../examples/agent.js";
import { ASKED, askingFor, heardBy } from "./model.js";

type Task = Record<"workflow" | "reference" | "folder" | "call_id" | "shop_url", string> & { arguments: object };

const task = JSON.parse(readFileSync(0, "utf8")) as Task;
const file = join(task.folder, "messages.json");
const saved = existsSync(file) ? (JSON.parse(readFileSync(file, "utf8")) as ModelMessage[]) : ASKED;
for (const { content } of saved) {
  for (const part of typeof content === "string" ? [] : content) {
    if (part.type === "tool-call") part.input = task.arguments;
  }
}

const model = askingFor({ [task.call_id]: task.arguments });
writeFileSync(file, JSON.stringify(await work(model, task.shop_url, task.workflow, task.reference, saved)));
const [heard] = heardBy(model);
console.log(
  JSON.stringify(heard ? { status: heard.failed ? "not done" : "done", heard: heard.text } : { status: "paused" }),
);
