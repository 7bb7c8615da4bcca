/**
 * Which outcome a tool call stands for.
 *
 * The SDK hands over its messages only when a run ends. After a crash the model asks again, under a new ID and perhaps in
 * other words. So a call is a second effect on its subject only if its conversation holds the answer to the first.
 */

import { createHash } from "node:crypto";

import type { ModelMessage } from "ai";

import type { Case } from "../case.js";
import { type Effect, isAmong } from "../effects.js";
import { requestsBehind } from "../review.js";
import type { Outcome } from "../types.js";
import { parts } from "./messages.js";

const MARK = "[outcome ";
const GIVEN_UP = ["declined", "refused", "withdrawn"];

// The calls of one step are not in its messages yet, but they all get the same array.
const callsOfStep = new WeakMap<readonly ModelMessage[], Set<string>>();

/** What an answer says so that its outcome can be found in the conversation later. */
export function markOf(key: string): string {
  return `${MARK}${key}]`;
}

export class Conversation {
  /** The call's own key, which never depends on its input. Some models reuse an ID once it has been answered. */
  readonly key: string;
  readonly #answers: { key: string; text: string; isError: boolean }[] = [];
  /** The keys of the other calls in the same step. */
  readonly #siblings: string[];

  constructor(
    private readonly held: Case,
    private readonly asked: Effect,
    toolCallId: string,
    messages: readonly ModelMessage[],
  ) {
    const uses = new Map<string, number>();
    const keyOf = (id: string) => {
      const digest = createHash("sha256").update(JSON.stringify([id, uses.get(id) ?? 0]));
      return `${asked.action}-${digest.digest("hex").slice(0, 12)}`;
    };
    const unanswered = new Set<string>();
    for (const part of parts(messages)) {
      if (part.type === "tool-call") unanswered.add(part.toolCallId);
      if (part.type !== "tool-result") continue;
      const { toolCallId: id, output } = part;
      const isError = output.type.startsWith("error") || output.type === "execution-denied";
      this.#answers.push({ key: keyOf(id), text: JSON.stringify(output), isError });
      uses.set(id, (uses.get(id) ?? 0) + 1);
      unanswered.delete(id);
    }
    const step = (callsOfStep.get(messages) ?? unanswered).add(toolCallId);
    callsOfStep.set(messages, step);
    this.key = keyOf(toolCallId);
    this.#siblings = [...step].filter((id) => id !== toolCallId).map(keyOf);
  }

  /** The key of the call's own outcome, or of an earlier one whose answer the model must hear first. */
  async outcome(): Promise<string> {
    const { outcomes } = await this.held.read();
    const alike = outcomes.filter(({ key, proposal }) => {
      return (
        proposal && target(proposal) === target(this.asked) && !this.#siblings.some((each) => key.startsWith(each))
      );
    });
    const unheard = alike
      .slice(alike.findLastIndex((each) => this.#hasHeard(each)) + 1)
      .filter((each) => !each.proposal?.withdrawn_at && !(each.proposal?.kind === "read" && wasSent(each)))
      .reverse();
    for (const each of unheard) if (await this.#isSameRequest(each)) return each.key;
    const sent = unheard.find(wasSent);
    if (sent) return sent.key;

    for (let number = 1; ; number++) {
      const key = number === 1 ? this.key : `${this.key}-${number}`;
      const taken = outcomes.find((each) => each.key === key && each.proposal);
      if (taken && !(taken.proposal?.withdrawn_at && (await this.#isSameRequest(taken)))) continue;
      // A call that comes back for a withdrawn request is in a parallel run. Two would take turns for ever.
      await this.#withdraw(taken ? alike.filter((each) => each.key.startsWith(this.key)) : alike);
      return key;
    }
  }

  /** The model has moved on from these, but a reviewer could approve them too, and Casekeep may send on approval. */
  async #withdraw(replaced: Outcome[]): Promise<void> {
    for (const each of replaced) {
      if (each.status !== "open" || wasSent(each) || GIVEN_UP.includes(each.proposal?.status ?? "")) continue;
      await this.held.withdraw(each.key, "The agent asked again, in other words.");
    }
  }

  #hasHeard({ key, attempt }: Outcome): boolean {
    return this.#answers.some(({ text, isError, ...answer }) => {
      if (text.includes(MARK)) return text.includes(markOf(key));
      // Only a tool's own result has no mark. Without a receipt, such an answer is the application's.
      return answer.key === key && !isError && attempt?.receipt != null;
    });
  }

  async #isSameRequest(outcome: Outcome): Promise<boolean> {
    const { proposal, attempt } = outcome;
    if (!proposal) return false;
    const { revision } = attempt && wasSent(outcome) ? attempt : proposal;
    return isAmong(this.asked, await requestsBehind(this.held.session.transport, proposal, revision));
  }
}

function wasSent({ attempt }: Outcome): boolean {
  return attempt !== null && attempt.status !== "failed";
}

function target({ action, subject, destination }: Effect): string {
  return JSON.stringify([action, subject, destination].map((name) => name?.trim().toLowerCase()));
}
