/** Which arguments a reviewer does not see, and how an approval still binds those that a model fills in. */

import { scryptSync } from "node:crypto";

import { isPlainObject, type Json, leaves, mapValues } from "./values.js";

// These names are as likely to mean a coin, a card or a permit.
const AMBIGUOUS = /^(token|auth(orization)?)$/i;
const CREDENTIAL = /(^|_)(api_?key|secret(_key)?|password|credentials?|(access|api|auth|bearer|refresh)_token)$/i;
const SECRET_TEXT = /^(Bearer |Basic |eyJ|[crs]k[_-]|gh[pousr]_|github_pat_|glpat-|xox.-|AKIA|AIza)\S{12,}/;
const FINGERPRINT = "[hidden, fingerprint ";

export function isCredential(name: string): boolean {
  return AMBIGUOUS.test(name) || CREDENTIAL.test(name.replace(/-|(?<=[a-z\d])(?=[A-Z])/g, "_"));
}

/** Whether what a model wrote under this name is probably a credential. */
export function isWrittenCredential(name: string, value: unknown): boolean {
  if (value === null || !isCredential(name)) return false;
  return !AMBIGUOUS.test(name) || textsIn(value).some((text) => SECRET_TEXT.test(text));
}

export function textsIn(value: unknown): string[] {
  return leaves(value).filter((leaf) => typeof leaf === "string");
}

/** A digest that changes with the value. It is slow to make, so that guessing a password from it is slow. */
export function fingerprint(value: Json, name: string): string {
  const text = JSON.stringify(value, (_, part: unknown) =>
    isPlainObject(part) ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part,
  );
  return `${FINGERPRINT}${scryptSync(text, `casekeep ${name}`, 8).toString("hex")}]`;
}

export function hasFingerprint(value: unknown): boolean {
  return textsIn(value).some((text) => text.startsWith(FINGERPRINT));
}

/** The value with each credential inside it replaced by what `replace` gives. */
export function replaceCredentials(
  value: Json,
  isSecret: (name: string, value: Json) => boolean,
  replace: (value: Json, name: string) => Json,
): Json {
  const inner = (part: Json) => replaceCredentials(part, isSecret, replace);
  if (Array.isArray(value)) return value.map(inner);
  if (value === null || typeof value !== "object") return value;
  return mapValues(value, (part, name) => (isSecret(name, part) ? replace(part, name) : inner(part)));
}
