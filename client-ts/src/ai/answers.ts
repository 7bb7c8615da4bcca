/** What a guard's result or error means for a tool call: what the model hears, or what the call waits for. */

import { differences, type Effect, type Result } from "../effects.js";
import * as errors from "../errors.js";
import { describe, evidence } from "../receipts.js";
import { isPlainObject } from "../values.js";
import { markOf } from "./conversation.js";

const UNSETTLED = ["effect_in_flight", "effect_unverified", "effect_unknown", "effect_disputed"];
// Waiting does not clear these blockers: the model must ask for something else, or give up.
const FINAL_CODES = ["action_prohibited", "over_limit", "retries_spent", "budget_spent", "case_closed"];
const FINAL_ERRORS = [
  errors.Refused,
  errors.ChangesRequested,
  errors.Failed,
  errors.DifferentEffect,
  errors.Invalid,
  errors.TooLarge,
  errors.Erased,
];

/** The tool's output if a reviewer changed the call, or if its own output is not at hand. */
export interface Note {
  casekeep: string;
  /** What the tool returned, as JSON. */
  result: unknown;
}

export interface Waiting {
  for: "approval" | "reconciliation" | "unblocking";
  toolCallId: string;
  error: errors.CasekeepError;
}

export function isNote(output: unknown): output is Note {
  return isPlainObject(output) && typeof output.casekeep === "string" && "result" in output;
}

/** `key` is the call's own. An `outcome` that is not made from it was an earlier call's. */
export function outputOf<T>(result: Result<T>, asked: Effect, outcome: string, key: string): T | Note {
  const { effect, value, receipt, called } = result;
  const changed = differences(asked, effect);
  if (outcome === key && !changed.length && value != null) return value;
  const notes = [called || outcome.startsWith(key) ? `Done: ${summary(effect)}.` : doneEarlier(effect)];
  if (changed.includes("amount")) notes.push("A reviewer lowered the amount.");
  if (changed.includes("arguments")) notes.push(`It was done with the arguments ${JSON.stringify(effect.arguments)}.`);
  return { casekeep: [...notes, markOf(outcome)].join(" "), result: receipt };
}

/** What must happen before the call can have an answer, or undefined if this error is its answer. */
export function awaited(error: errors.CasekeepError): Waiting["for"] | undefined {
  if (error instanceof errors.OutcomeUnknown) return error.attemptStatus === "abandoned" ? undefined : "reconciliation";
  if (FINAL_ERRORS.some((kind) => error instanceof kind)) return undefined;
  if (error instanceof errors.ApprovalPending) return "approval";
  const codes = error instanceof errors.Blocked ? error.codes : [];
  if (codes.some((code) => UNSETTLED.includes(code))) return "reconciliation";
  return codes.some((code) => FINAL_CODES.includes(code)) ? undefined : "unblocking";
}

/** The error for the model. It says "Not done" only where that is certain. */
export function toolError(error: unknown, secrets: readonly string[], outcome?: string): Error {
  const isLast = error instanceof errors.CasekeepError ? !awaited(error) : !isAbort(error);
  const mark = outcome && isLast ? ` ${markOf(outcome)}` : "";
  return new Error(errorText(error, secrets) + mark, { cause: error });
}

function errorText(error: unknown, secrets: readonly string[]): string {
  // The wait that was ended may have been for an attempt that is under way.
  if (isAbort(error)) return "Not confirmed. Do not ask for it again.";
  if (!(error instanceof errors.CasekeepError))
    return `Not done. ${JSON.stringify(evidence(describe(error), secrets))}`;
  if (error instanceof errors.DifferentEffect) return `Not done. ${doneEarlier(error.effect)}`;
  const waitsFor = awaited(error);
  if (error instanceof errors.OutcomeUnknown || waitsFor === "reconciliation") {
    return "This may have happened, and is not confirmed. Do not ask for it again.";
  }
  if (waitsFor === "approval") return "Not done yet: it waits for a reviewer. Do not ask for it again.";
  // Casekeep may have been unable to say what an earlier run did.
  if (waitsFor || error instanceof errors.Erased) return `Not confirmed. Do not ask for it again. ${error.message}`;
  return `Not done. ${error.message}`;
}

function isAbort(error: unknown): boolean {
  return error instanceof Error && error.name === "AbortError";
}

function doneEarlier(effect: Effect): string {
  return `An earlier request already did a ${summary(effect)}. Ask again only if a second one is meant.`;
}

function summary({ action, amount, currency, subject }: Effect): string {
  return `${action}${amount === null ? "" : ` of ${amount} ${currency ?? ""}`} for ${subject ?? "an erased subject"}`;
}
