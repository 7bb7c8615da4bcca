/** Finding a tool call, and its state, in the AI SDK's messages. */

import type { ModelMessage, ToolCallPart } from "ai";

export interface PausedCall {
  call: ToolCallPart;
  approvalId: string;
  /** The approval response that the messages already have, if any. */
  approved?: boolean;
}

type Part = Exclude<ModelMessage["content"], string>[number];

export function parts(messages: readonly ModelMessage[]): Part[] {
  return messages.flatMap(({ content }): Part[] => (typeof content === "string" ? [] : content));
}

/** The calls that have an approval request and no result. */
export function pausedCalls(messages: readonly ModelMessage[]): PausedCall[] {
  const calls = new Map<string, ToolCallPart>();
  const paused = new Map<string, PausedCall>();
  for (const part of parts(messages)) {
    if (part.type === "tool-call") calls.set(part.toolCallId, part);
    if (part.type === "tool-result") paused.delete(part.toolCallId);
    if (part.type === "tool-approval-request") {
      const call = calls.get(part.toolCallId);
      if (call) paused.set(part.toolCallId, { call, approvalId: part.approvalId });
    }
    if (part.type === "tool-approval-response") {
      const answered = [...paused.values()].find(({ approvalId }) => approvalId === part.approvalId);
      if (answered) answered.approved ??= part.approved;
    }
  }
  return [...paused.values()];
}
