/** Reading what a function returned or threw. Nothing here throws, since the effect must be reported regardless. */

import { isPlainObject, type Json, mapValues, MAX_DEPTH } from "./values.js";

const MAX_BYTES = 200_000;
const BODY_TIMEOUT_MILLISECONDS = 10_000;
// Shorter text is too likely to occur in a receipt by chance.
const SHORTEST_SECRET = 6;
const MASK = "[hidden]";
const UNANSWERED = /timeout|timedout|connection|abort|network|socket|fetch failed|ECONN|EPIPE|UND_ERR|ERR_CANCELED/i;

/** What a function returned: its body if it is an HTTP response, or else the value itself. */
export async function bodyOf(value: unknown): Promise<unknown> {
  if (isAxiosResponse(value)) return field(value, "data");
  if (!(value instanceof Response)) return value;
  let text: string | undefined;
  try {
    const signal = AbortSignal.timeout(BODY_TIMEOUT_MILLISECONDS);
    // From a clone, so that the caller can still read it.
    text = await new Response(value.clone().body?.pipeThrough(new TransformStream(), { signal })).text();
    return JSON.parse(text);
  } catch {
    return text ?? { status: value.status };
  }
}

/** The value as JSON, with secrets masked. */
export function evidence(value: unknown, secrets: readonly string[]): Json {
  const long = secrets.filter((secret) => secret.length >= SHORTEST_SECRET).sort((a, b) => b.length - a.length);
  // Half of a surrogate pair would be refused.
  const mask = (text: string) => long.reduce((rest, secret) => rest.replaceAll(secret, MASK), text).toWellFormed();
  const masked = (part: Json, depth: number): Json => {
    if (typeof part === "string") return mask(part);
    if (part === null || typeof part !== "object") return part;
    if (!depth) return MASK;
    if (Array.isArray(part)) return part.map((item) => masked(item, depth - 1));
    const renamed = Object.fromEntries(Object.entries(part).map(([name, item]) => [mask(name), item]));
    return mapValues(renamed, (item) => masked(item, depth - 1));
  };
  try {
    const plain = masked(JSON.parse(JSON.stringify(value ?? null, writable)) as Json, MAX_DEPTH);
    const text = JSON.stringify(plain);
    // Cut by bytes, which is how a request's size is counted.
    const bytes = Buffer.from(text);
    return bytes.length <= MAX_BYTES ? plain : { truncated: bytes.subarray(0, MAX_BYTES).toString() };
  } catch {
    return "A value that could not be written down.";
  }
}

function writable(_: string, part: unknown): unknown {
  if (part instanceof Error) return { error: describe(part) };
  if (part instanceof Map) return Object.fromEntries(part);
  if (part instanceof Set) return [...part];
  return typeof part === "bigint" ? part.toString() : part;
}

export function describe(error: unknown): string {
  try {
    return error instanceof Error ? `${error.name}: ${error.message}` : JSON.stringify({ thrown: error });
  } catch {
    return "An error that could not be written down.";
  }
}

/** Where fetch, axios and the usual SDKs put it, on a response or on an error. */
export function httpStatus(answer: unknown): number | undefined {
  const isData = isPlainObject(answer) && !isAxiosResponse(answer);
  const response = field(answer, "response");
  const places = [field(answer, "statusCode"), field(response, "status"), field(response, "statusCode")];
  return [isData ? undefined : field(answer, "status"), ...places].find((status) => isStatus(status, 100));
}

/** Whether its top-level fields report a failure. */
export function saysFailed(value: unknown): boolean {
  const statuses = [field(value, "status"), field(value, "state")];
  const error = field(value, "error");
  return (
    value === false ||
    value instanceof Error ||
    statuses.some((status) =>
      typeof status === "string" ? /^(fail|error|declin)/i.test(status) : isStatus(status, 400),
    ) ||
    ["ok", "success"].some((name) => field(value, name) === false) ||
    ["isError", "is_error", "failed"].some((name) => field(value, name) === true) ||
    (isPlainObject(error)
      ? Object.keys(error).length > 0
      : error instanceof Error || (typeof error === "string" && !!error))
  );
}

/** Whether the receipt may say less than the value, so that Casekeep could miss a failure in it. */
export function lostItsFields(value: unknown, receipt: Json): boolean {
  if (!isPlainObject(value) || !isPlainObject(receipt)) return typeof value === "object";
  return "truncated" in receipt || JSON.stringify(receipt).includes(MASK);
}

/** Whether it is work that has yet to be done, as a generator or a stream is. */
export function isUnfinished(value: unknown): boolean {
  return (
    typeof value === "function" || !!field(value, Symbol.asyncIterator) || typeof field(value, "next") === "function"
  );
}

/** Whether the error, or one that caused it, is a time-out or a broken connection. */
export function isUnanswered(error: unknown, depth = MAX_DEPTH): boolean {
  if (error == null || !depth) return false;
  const names = [field(error, "name"), field(field(error, "constructor"), "name"), field(error, "code")];
  if (error instanceof TypeError) names.push(error.message);
  const named = names.some((name) => typeof name === "string" && UNANSWERED.test(name));
  return named || isUnanswered(field(error, "cause"), depth - 1);
}

function isStatus(status: unknown, lowest: number): status is number {
  return typeof status === "number" && Number.isInteger(status) && status >= lowest && status <= 599;
}

/** Its other fields hold the request, with its credentials. */
function isAxiosResponse(value: unknown): boolean {
  return isStatus(field(value, "status"), 100) && !!field(value, "config") && !!field(value, "headers");
}

/** A property of anybody's value, whose getter may throw. */
export function field(value: unknown, name: PropertyKey): unknown {
  try {
    return (value as Record<PropertyKey, unknown> | null | undefined)?.[name];
  } catch {
    return undefined;
  }
}
