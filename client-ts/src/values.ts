/** Arguments as JSON: exactly what a reviewer approves, and back again after an edit. */

export type Json = null | boolean | number | string | Json[] | { [name: string]: Json };

/** It is well inside the API's limit on a request. */
export const MAX_DEPTH = 32;

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  // Not a comparison with Object.prototype, of which each realm has its own.
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

export function mapValues<T, U>(object: Record<string, T>, change: (value: T, name: string) => U): Record<string, U> {
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value, name)]));
}

/** Every value inside these arrays and plain objects that is neither. */
export function leaves(value: unknown, depth = MAX_DEPTH): unknown[] {
  if (!Array.isArray(value) && !isPlainObject(value)) return [value];
  return depth ? Object.values(value).flatMap((part) => leaves(part, depth - 1)) : [];
}

/** Whether two JSON values are equal. */
export function same(one: unknown, other: unknown): boolean {
  if (Array.isArray(one) && Array.isArray(other)) {
    return one.length === other.length && one.every((item, place) => same(item, other[place]));
  }
  if (isPlainObject(one) && isPlainObject(other)) return changedNames(one, other).length === 0;
  return one === other;
}

/** The properties that differ, or that only one has. */
export function changedNames(one: Record<string, unknown>, other: Record<string, unknown>): string[] {
  return Object.keys({ ...one, ...other }).filter(
    (name) => !(Object.hasOwn(one, name) && Object.hasOwn(other, name) && same(one[name], other[name])),
  );
}

/** The value as a reviewer sees it. It throws where JSON.stringify would lose something. */
export function reviewable(value: unknown, name: string, depth = MAX_DEPTH): Json {
  const inner = (part: unknown) => reviewable(part, name, depth - 1);
  if (!depth) throw new RangeError(`Nest \`${name}\` no more than ${MAX_DEPTH} deep, and put nothing inside itself.`);
  if (value === null || typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "number" && Number.isFinite(value)) return value;
  if (typeof value === "bigint") return value.toString();
  if (value instanceof Date && !Number.isNaN(value.getTime())) return value.toISOString();
  if (Array.isArray(value)) return Array.from(value, inner);
  if (isPlainObject(value)) {
    const given = Object.entries(value).filter(([, part]) => part !== undefined);
    return mapValues(Object.fromEntries(given), inner);
  }
  throw new TypeError(
    `\`${name}\` holds a value that has no JSON form, so no reviewer could approve it. ` +
      "Pass plain data, or list the argument in `hidden`.",
  );
}

/** Whether JSON.parse may have rounded a whole number in it. */
export function mayBeRounded(value: unknown): boolean {
  return leaves(value).some((leaf) => Number.isInteger(leaf) && !Number.isSafeInteger(leaf));
}

/** A reviewer's edit in the types of `given`, or undefined if no value of those types is exactly what was approved. */
export function asApproved(given: unknown, approved: unknown): unknown {
  try {
    const value = rebuilt(given, approved);
    return same(reviewable(value, "the edit"), approved) ? value : undefined;
  } catch {
    return undefined;
  }
}

function rebuilt(given: unknown, approved: unknown): unknown {
  if (given !== undefined && same(reviewable(given, "the argument"), approved)) return given;
  if (given instanceof Date && typeof approved === "string") return new Date(approved);
  if (typeof given === "bigint" && typeof approved === "string") return BigInt(approved);
  if (Array.isArray(given) && Array.isArray(approved)) {
    // Each item takes the type of the one in its place, or else of the last.
    return approved.map((item, place) => rebuilt(given[Math.min(place, given.length - 1)], item));
  }
  if (isPlainObject(given) && isPlainObject(approved)) {
    return mapValues(approved, (item, name) => rebuilt(Object.hasOwn(given, name) ? given[name] : undefined, item));
  }
  const fits = given == null || approved === null || (typeof given === typeof approved && typeof given !== "object");
  if (!fits || mayBeRounded(approved)) throw new TypeError("The edit does not fit the argument's type.");
  return approved;
}
