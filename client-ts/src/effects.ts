/** What is to be done, and what came of it. */

import { exact } from "./amounts.js";
import { same } from "./values.js";

/** What is to be done, as a reviewer sees it. */
export interface Effect {
  action: string;
  /** It is null once it is erased. */
  subject: string | null;
  destination: string;
  /** Decimal text, never in minor units. */
  amount: string | null;
  currency: string | null;
  arguments: unknown;
}

/** An effect that may be sent, or was. Pass its key on to the destination. */
export interface SentEffect extends Effect {
  idempotencyKey: string;
}

/** An effect that the destination accepted, in this call or an earlier one. */
export interface Result<T = unknown> {
  /** What was sent. A reviewer may have lowered the amount or edited the arguments. */
  effect: SentEffect;
  /** What the function returned, as JSON. It is null if the answer was lost, and the effect was found by looking. */
  receipt: unknown;
  /** `succeeded` once verified, `acknowledged` until then, or `unreported` if Casekeep could not be told. */
  status: "succeeded" | "acknowledged" | "unreported";
  attemptId: string;
  /** Whether this call ran the function. */
  called: boolean;
  /** The very value that the function returned, if this call ran it. */
  value?: T;
  /** Under `observe`, the codes of the blockers that would have stopped it. */
  wouldBlock: string[];
}

const FIELDS = ["action", "subject", "destination", "amount", "currency", "arguments"] as const;

/** The effect alone, out of a proposal, a revision or a permission. */
export function effectOf({ action, subject, destination, amount, currency, arguments: given }: Effect): Effect {
  return { action, subject, destination, amount, currency, arguments: given ?? {} };
}

/** The names of the fields that differ. */
export function differences(one: Effect, other: Effect): (keyof Effect)[] {
  const [first, second] = [comparable(one), comparable(other)];
  return FIELDS.filter((name) => !same(first[name], second[name]));
}

export function isAmong(asked: Effect, requests: Effect[]): boolean {
  return requests.some((request) => differences(asked, request).length === 0);
}

function comparable(effect: Effect): Effect {
  return { ...effectOf(effect), amount: effect.amount && exact(effect.amount).toFixed() };
}
