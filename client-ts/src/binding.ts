/** Mapping a function's arguments to an effect's fields, and an approved effect back to arguments. */

import { exact, inTypeOf, mentions, minorUnits, type Scale } from "./amounts.js";
import type { Call } from "./calls.js";
import type { Effect, SentEffect } from "./effects.js";
import * as hiding from "./hiding.js";
import { asApproved, changedNames, isPlainObject, type Json, reviewable } from "./values.js";

type Name<Args> = keyof Args & string;
type Values = Record<string, unknown>;

export interface BindingOptions<Args> {
  /** The name that policy knows it by. A function's own name would not survive a bundler. */
  action: string;
  destination: string;
  /** The argument that says what it acts on, or a function of the arguments. */
  subject: Name<Args> | ((args: Args) => string | number | bigint);
  /** The argument that has the amount, or null if that is not money. By default `amount`, if there is one. */
  amount?: Name<Args> | null;
  /** An ISO 4217 code, or the argument that has one. By default `currency`. */
  currency?: string;
  scale?: Scale;
  /** Arguments that the function gets and Casekeep does not, such as connections. */
  hidden?: readonly Name<Args>[];
  /** Arguments that are named like a credential and are none, so a reviewer must see them. */
  shown?: readonly Name<Args>[];
}

export const BINDING_OPTIONS = ["action", "destination", "subject", "amount", "currency", "scale", "hidden", "shown"];

export function checkBinding<Args>(options: BindingOptions<Args>): void {
  for (const name of ["action", "destination", "subject"] as const) {
    if (!options[name]) throw new TypeError(`A guard needs \`${name}\`.`);
  }
  const { scale = 1, hidden = [], shown = [] } = options;
  if (scale !== "minor" && !(Number.isSafeInteger(scale) && scale > 0)) {
    throw new TypeError('`scale` is "minor", or a whole number above zero, such as 100 for cents.');
  }
  if (!Array.isArray(hidden) || !Array.isArray(shown)) throw new TypeError("`hidden` and `shown` are arrays of names.");
}

/** One call's arguments. `fromModel` says that a model wrote them, so an approval must bind even the hidden ones. */
export class BoundCall<Args extends object, T> implements Call<T> {
  readonly asked: Effect;
  readonly secrets: string[] = [];
  readonly hasOwnOutcome: boolean;
  readonly #run: (args: Args, effect: SentEffect) => T | PromiseLike<T>;
  readonly #options: BindingOptions<Args>;
  readonly #values = new Map<string, unknown>();
  readonly #visible = new Map<string, Json>();
  readonly #hidden = new Set<string>();
  readonly #amountName: string;
  #units = 1;

  constructor(
    run: (args: Args, effect: SentEffect) => T | PromiseLike<T>,
    args: Args,
    options: BindingOptions<Args>,
    { fromModel, warn }: { fromModel: boolean; warn: (message: string) => void },
  ) {
    if (!isPlainObject(args)) throw new TypeError(`${options.action} takes one plain object of named arguments.`);
    [this.#run, this.#options, this.hasOwnOutcome] = [run, options, fromModel];
    this.#amountName = options.amount ?? "amount";
    for (const [name, value] of Object.entries(args)) {
      if (value !== undefined) this.#take(name, value, fromModel);
    }
    const { action, destination, subject: named } = options;
    const subject = subjectText(typeof named === "function" ? named(args) : this.#pop(named));
    if (!subject) throw new RangeError(`${action} needs a subject: text or a number that says what it acts on.`);
    const money = this.#popMoney(fromModel, warn);
    this.asked = { action, subject, destination, ...money, arguments: Object.fromEntries(this.#visible) };
  }

  send(approved: SentEffect): T | PromiseLike<T> {
    const values = { ...Object.fromEntries(this.#values), ...this.#changes(approved) };
    return this.#run.call(undefined, values as Args, structuredClone(approved));
  }

  unapplied(approved: Effect): string[] {
    if (!isPlainObject(approved.arguments)) return ["arguments"];
    const changes = this.#changes(approved);
    const unfit = Object.keys(changes).filter((name) => changes[name] === undefined);
    const edited = changedNames(this.asked.arguments as Values, approved.arguments);
    const names = unfit.length || !edited.length || this.#keepsSubject(changes) ? unfit : edited;
    return [...new Set([...names, ...this.#keepingOldAmount(approved)])].sort();
  }

  #take(name: string, value: unknown, fromModel: boolean): void {
    const [hidden, shown]: (readonly string[] | undefined)[] = [this.#options.hidden, this.#options.shown];
    const isSecret = fromModel ? hiding.isWrittenCredential : hiding.isCredential;
    const hides = hidden?.includes(name) === true || (!shown?.includes(name) && isSecret(name, value));
    if (hides) {
      this.#hidden.add(name);
      this.secrets.push(...hiding.textsIn(value));
      if (fromModel) this.#visible.set(name, hiding.fingerprint(reviewable(value, name), name));
    } else {
      const plain = reviewable(value, name);
      const replace = (part: Json, key: string) => {
        if (!fromModel) {
          const remedy = `List \`${name}\` in \`hidden\`, or in \`shown\` if it is none.`;
          throw new TypeError(`\`${name}\` holds \`${key}\`, which looks like a credential. ${remedy}`);
        }
        this.secrets.push(...hiding.textsIn(part));
        return hiding.fingerprint(part, key);
      };
      this.#visible.set(name, shown?.includes(name) ? plain : hiding.replaceCredentials(plain, isSecret, replace));
    }
    // What is sent must be what was approved, whatever becomes of the caller's objects during a wait.
    this.#values.set(name, hides && !fromModel ? value : structuredClone(value));
  }

  /** Takes an argument out of the effect's `arguments`, since it has a field of its own. */
  #pop(name: string): unknown {
    if (this.#hidden.has(name)) {
      throw new TypeError(`A reviewer must see \`${name}\`. List it in \`shown\`, and not in \`hidden\`.`);
    }
    this.#visible.delete(name);
    return this.#values.get(name);
  }

  #popMoney(fromModel: boolean, warn: (message: string) => void): Pick<Effect, "amount" | "currency"> {
    const { amount: amountName, currency: named = "currency", scale = 1 } = this.#options;
    const given = amountName === null ? null : this.#pop(this.#amountName);
    if (given === undefined && !amountName && this.#options.currency) {
      // Its amount may be under another name, and would then pass every limit on amounts.
      const message = 'With a `currency`, give `amount`, or name the argument that has it: `amount: "total"`.';
      throw fromModel ? new RangeError(message) : new TypeError(message);
    }
    if (given == null) return { amount: null, currency: null };
    const code = /^[A-Z]{3}$/.test(named) ? named : this.#pop(named);
    if (typeof code !== "string") {
      throw new RangeError(
        `\`${this.#amountName}\` needs a \`currency\`: a code such as "USD", or the argument that has one. ` +
          "If it is not money, pass `amount: null`.",
      );
    }
    const currency = code.toUpperCase();
    const minor = minorUnits(currency);
    this.#units = scale === "minor" ? minor : scale;
    if ([10, 100, 1000].includes(this.#units) && this.#units !== minor) {
      warn(`scale: ${scale} contradicts ${currency}, whose minor unit is 1/${minor}. Did you mean scale: "minor"?`);
    }
    return { amount: exact(given).dividedBy(this.#units).toFixed(), currency };
  }

  /** The arguments that the approval sets. One that cannot be passed as approved is undefined. */
  #changes(approved: Effect): Values {
    const edited = approved.arguments as Values;
    const changes = changedNames(this.asked.arguments as Values, edited).map((name): [string, unknown] => {
      // A fingerprint stands for something that the reviewer did not see, and so cannot give back.
      const isEditable = this.#visible.has(name) && !hiding.hasFingerprint(this.#visible.get(name));
      return [name, isEditable ? asApproved(this.#values.get(name), edited[name]) : undefined];
    });
    if (approved.amount !== null) {
      // Even if it was not lowered: 8.29 * 100 is a hair under the 829 that was approved.
      const inUnits = exact(approved.amount).times(this.#units);
      changes.push([this.#amountName, inTypeOf(this.#values.get(this.#amountName), inUnits)]);
    }
    return Object.fromEntries(changes);
  }

  /** Whether the call acts on the same subject with these values. Repeats are known by their subject. */
  #keepsSubject(changes: Values): boolean {
    const { subject } = this.#options;
    if (typeof subject !== "function") return true;
    try {
      return subjectText(subject({ ...Object.fromEntries(this.#values), ...changes } as Args)) === this.asked.subject;
    } catch {
      return false;
    }
  }

  /** Casekeep looks for the old amount in what it sees, and knows neither the rest nor this function's unit. */
  #keepingOldAmount(approved: Effect): string[] {
    if (this.asked.amount === null || exact(this.asked.amount).equals(approved.amount ?? 0)) return [];
    const amount = exact(this.asked.amount);
    const inUnits = amount.times(this.#units);
    const seen = this.#units === 1 ? [] : Object.entries(approved.arguments as Values);
    return [
      ...seen.filter(([, value]) => mentions(value, [inUnits])).map(([name]) => name),
      ...[...this.#hidden].filter((name) => mentions(this.#values.get(name), [amount, inUnits])),
    ];
  }
}

function subjectText(subject: unknown): string | undefined {
  const isName = typeof subject === "string" || typeof subject === "bigint" || Number.isSafeInteger(subject);
  return isName ? String(subject) : undefined;
}
