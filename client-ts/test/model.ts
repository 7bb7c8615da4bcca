/** A scripted model, and what it has heard. */

import type { ModelMessage } from "ai";
import { MockLanguageModelV3 } from "ai/test";

const usage = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};

/** It asks for these refunds, by call ID, and stops once it has an answer. */
export function askingFor(calls: Record<string, object>): MockLanguageModelV3 {
  const content = Object.entries(calls).map(([toolCallId, input]) => {
    return { type: "tool-call" as const, toolName: "refund", toolCallId, input: JSON.stringify(input) };
  });
  return new MockLanguageModelV3({
    doGenerate: ({ prompt }) =>
      Promise.resolve({
        usage,
        warnings: [],
        ...(prompt.at(-1)?.role === "tool"
          ? { content: [{ type: "text", text: "That is all." }], finishReason: { unified: "stop", raw: undefined } }
          : { content, finishReason: { unified: "tool-calls", raw: undefined } }),
      }),
  });
}

/** The tools' answers in the model's last prompt. */
export function heardBy(model: MockLanguageModelV3): { failed: boolean; text: string }[] {
  const last = model.doGenerateCalls.at(-1)?.prompt.at(-1);
  return (last?.role === "tool" ? last.content : [])
    .filter((part) => part.type === "tool-result")
    .map(({ output }) => ({ failed: output.type.startsWith("error"), text: JSON.stringify(output) }));
}

export const ASKED: ModelMessage[] = [{ role: "user", content: "My lamp is broken." }];
