/** Converting between the number that a function takes and the amount that a reviewer approves. */

import { Decimal } from "decimal.js";

import { leaves } from "./values.js";

export type Amount = string | number | bigint;
/** "minor" for the currency's minor unit, or how many of the function's units make one of the currency. */
export type Scale = number | "minor";

// The program's own settings for decimal.js may keep fewer digits.
const Exact = Decimal.clone({ defaults: true, precision: 50 });

// ISO 4217 gives every other currency two decimals. Intl has the digits in everyday use, which differ.
const CURRENCIES_BY_DECIMALS = {
  0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF ADP BYR ESP ITL LUF MGF MRO SLL STD TMM TRL ZMK ZWD",
  3: "BHD IQD JOD KWD LYD OMR TND",
  4: "CLF UYW",
};

export function minorUnits(currency: string): number {
  const found = Object.entries(CURRENCIES_BY_DECIMALS).find(([, codes]) => codes.split(" ").includes(currency));
  return 10 ** Number(found?.[0] ?? 2);
}

/** A fraction counts to the 15 digits that a number holds for sure, so 0.1 + 0.2 is 0.3. */
export function exact(amount: unknown): Decimal {
  if (typeof amount === "bigint" || (typeof amount === "string" && /^-?\d+(\.\d+)?$/.test(amount))) {
    return new Exact(amount.toString());
  }
  if (typeof amount === "number" && Math.abs(amount) <= Number.MAX_SAFE_INTEGER) {
    return new Exact(Number.isInteger(amount) ? amount : amount.toPrecision(15));
  }
  throw new RangeError('The amount is not an exact number. Give decimal text such as "40.00", a number or a bigint.');
}

/** `amount` in the type that the function was called with, or undefined if that cannot hold it. */
export function inTypeOf(given: unknown, amount: Decimal): Amount | undefined {
  if (typeof given === "string") {
    return amount.toFixed(Math.max(given.split(".")[1]?.length ?? 0, amount.decimalPlaces()));
  }
  if (typeof given === "bigint") return amount.isInteger() ? BigInt(amount.toFixed()) : undefined;
  return amount.equals(amount.toNumber()) ? amount.toNumber() : undefined;
}

/** Whether one of these amounts is anywhere in a value, as a number or within text. */
export function mentions(value: unknown, amounts: Decimal[]): boolean {
  return leaves(value)
    .filter((leaf): leaf is Amount => ["string", "number", "bigint"].includes(typeof leaf))
    .map((leaf) => String(leaf).replaceAll(",", ""))
    .flatMap((text) => text.match(/(?<![\w.-])\d+(?:\.\d+)?(?!\w|[.-]\d)/g) ?? [])
    .some((written) => amounts.some((amount) => amount.equals(written)));
}
