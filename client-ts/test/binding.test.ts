import assert from "node:assert/strict";
import { test } from "node:test";

import { type BindingOptions, BoundCall } from "../src/binding.js";
import type { Effect } from "../src/index.js";
import { evidence } from "../src/receipts.js";

type Args = Record<string, unknown>;

function bound(args: Args, options: Partial<BindingOptions<Args>> = {}, fromModel = false) {
  const all = { action: "refund", destination: "shop", subject: "order", currency: "USD", ...options };
  const call = new BoundCall((sent: Args) => sent, { order: 1, amount: 1, ...args }, all, {
    fromModel,
    warn: (message) => assert.fail(message),
  });
  return {
    asked: call.asked,
    sent: (changes: Partial<Effect> = {}) => call.send({ ...call.asked, ...changes, idempotencyKey: "k" }) as Args,
    unapplied: (changes: Partial<Effect>) => call.unapplied({ ...call.asked, ...changes }),
  };
}

test("an amount is exact in each currency's minor unit", () => {
  const asked = (amount: unknown, currency: string) => bound({ amount }, { scale: "minor", currency }).asked.amount;
  assert.deepEqual([asked(829, "USD"), asked(829n, "JPY"), asked("829", "IQD")], ["8.29", "829", "0.829"]);
  assert.equal(asked(123456789012345678901234n, "USD"), "1234567890123456789012.34");
  assert.equal(bound({ amount: 8.29 * 100 }, { scale: "minor" }).sent().amount, 829);
});

test("a lower amount keeps the argument's type, or is not applied", () => {
  const lowered = (amount: unknown) => bound({ amount }).sent({ amount: "25.00" }).amount;
  assert.deepEqual(["40.00", "40", 40, 40n].map(lowered), ["25.00", "25", 25, 25n]);
  assert.deepEqual(bound({ amount: 40n }).unapplied({ amount: "25.50" }), ["amount"]);
  assert.deepEqual(bound({ amount: 4000, memo: "4,000 cents" }, { scale: 100 }).unapplied({ amount: "25" }), ["memo"]);
});

test("an edit that the function could not get as approved is named", () => {
  const unapplied = (edited: unknown) => bound({ size: 1 }).unapplied({ arguments: edited });
  assert.deepEqual(unapplied({ size: 2 }), []);
  for (const edited of [{}, { size: "2" }, { size: 2 ** 53 }]) assert.deepEqual(unapplied(edited), ["size"]);
  assert.deepEqual(unapplied({ size: 1, order: 2 }), ["order"]);
  const bySize = bound({ size: 1 }, { subject: ({ size }) => String(size) });
  assert.deepEqual(bySize.unapplied({ arguments: { order: 1, size: 2 } }), ["size"]);
});

test("a credential that a model wrote is bound by a fingerprint", () => {
  const shown = (password: string) => bound({ login: { password }, token: "ETH" }, {}, true).asked.arguments;
  assert.match(JSON.stringify(shown("one")), /^{"login":{"password":"\[hidden, fingerprint \w+]"},"token":"ETH"}$/);
  assert.notDeepEqual(shown("one"), shown("two"));
  assert.deepEqual(bound({ password: "a" }, {}, true).unapplied({ arguments: { password: "b" } }), ["password"]);
});

test("any value can be a receipt", () => {
  const circular: Args = {};
  circular.self = circular;
  assert.equal(typeof evidence(circular, []), "string");
  assert.deepEqual(evidence({ id: 1n, half: "\ud800", tags: new Set(["a"]) }, []), {
    id: "1",
    half: "\ufffd",
    tags: ["a"],
  });
});
