/** Carrying on with a run that guarded tools paused. */

import type { ModelMessage, ToolApprovalResponse, ToolSet } from "ai";

import type { Waiting } from "./answers.js";
import { pausedCalls } from "./messages.js";
import { checks } from "./tool.js";

export interface Resumed {
  /** If nothing is waiting, pass these to the SDK, which then runs the paused calls. */
  messages: ModelMessage[];
  waiting: Waiting[];
}

/** Asks Casekeep about each paused call. It runs no tool, and leaves the approval requests of other tools alone. */
export async function resume(saved: readonly ModelMessage[], tools: ToolSet): Promise<Resumed> {
  const messages = [...saved];
  const waiting: Waiting[] = [];
  const responses: ToolApprovalResponse[] = [];
  for (const { call, approvalId, approved } of pausedCalls(messages)) {
    const execute = tools[call.toolName]?.execute;
    const check = execute && checks.get(execute);
    if (!check || approved === false) continue;
    const wait = await check(call.input, call.toolCallId, messages);
    if (wait) waiting.push(wait);
    // A refused call is let through too: the guard sends nothing, and gives the model the reviewer's reason.
    if (!approved) responses.push({ type: "tool-approval-response", approvalId, approved: true });
  }
  if (waiting.length || !responses.length) return { messages, waiting };
  // The SDK reads approval responses from the last message alone.
  const last = messages.at(-1);
  if (last?.role !== "tool") return { messages: [...messages, { role: "tool", content: responses }], waiting };
  return { messages: messages.with(-1, { ...last, content: [...last.content, ...responses] }), waiting };
}
