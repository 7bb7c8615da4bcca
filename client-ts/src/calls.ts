/** One call of a guard: what it asks for, how to send that once it is approved, and its options. */

import type { Effect, SentEffect } from "./effects.js";

export interface Call<T> {
  /** The effect to propose. Without one, the call sends what is already proposed. */
  asked?: Effect;
  send: (approved: SentEffect) => T | PromiseLike<T>;
  /** Texts to mask in a receipt. */
  secrets?: readonly string[];
  /** Names the arguments in which the function would not get what was approved. */
  unapplied?: (approved: Effect) => string[];
  /** The outcome's key names this very call. Other fields are then an edit, and a rejection is its last answer. */
  hasOwnOutcome?: boolean;
}

export type ErrorClass = abstract new (...args: never[]) => Error;

/** The fields that the destination holds. `amount` is never in minor units. */
export interface Sighting {
  subject?: string;
  amount?: string | number;
  currency?: string;
  arguments?: unknown;
}

export interface EffectOptions<T> {
  /** Seconds to wait for a reviewer, or for an earlier attempt that is being settled. By default, none. */
  wait?: number;
  /** Ends a wait, and prevents a send that has not begun. */
  signal?: AbortSignal;
  /** Error classes, or tests of a returned value, which mean that the destination said no and did nothing. */
  rejects?: readonly (ErrorClass | ((returned: T) => boolean))[];
  /** Looks in the destination. It returns the fields that it finds there, or null. */
  readback?: (effect: SentEffect) => Sighting | null | undefined | PromiseLike<Sighting | null | undefined>;
  /** The field of the receipt that has the destination's own identifier. */
  correlation?: string;
  /** What a reviewer reads, if the case does not have this outcome yet. */
  description?: string;
  /** The key of the outcome whose effect this one reverses. */
  undoes?: string;
  /** Why it should be done. A reviewer reads it as the agent's claim. */
  rationale?: string | ((effect: Effect) => string | undefined);
}

const OPTIONS = ["wait", "signal", "rejects", "readback", "correlation", "description", "undoes", "rationale"];
// A failed fetch is a TypeError, and a time-out is a DOMException.
const TOO_WIDE: unknown[] = [Error, TypeError, AggregateError, DOMException];

export function isErrorClass(rejection: unknown): rejection is ErrorClass {
  return typeof rejection === "function" && (rejection === Error || rejection.prototype instanceof Error);
}

/** Checks what the types do not, or cannot for a caller in JavaScript. `others` are further options that may be given. */
export function checkCall<T>(send: unknown, options: EffectOptions<T>, others: readonly string[] = []): void {
  if (typeof send !== "function" || send.constructor.name.endsWith("GeneratorFunction")) {
    throw new TypeError("Guard a function that has finished when it returns or resolves. A generator has not.");
  }
  const known = [...others, ...OPTIONS];
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown) throw new TypeError(`There is no option \`${unknown}\`. There are ${known.join(", ")}.`);
  const { wait = 0, rejects = [] } = options;
  if (typeof wait !== "number" || Number.isNaN(wait)) {
    throw new TypeError("`wait` is a number of seconds. To wait for good, give Infinity.");
  }
  if (!Array.isArray(rejects) || rejects.some((each) => typeof each !== "function")) {
    throw new TypeError("`rejects` is an array of error classes, and of tests of what the function returns.");
  }
  const wide = options.rejects?.find((each) => TOO_WIDE.includes(each));
  if (wide) throw new TypeError(`${wide.name} covers a lost response, which is no rejection. List a narrower class.`);
}
