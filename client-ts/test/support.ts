/** The real server that tests/client/test_typescript.py provides, with a network that can fail and a shop. */

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";

import {
  type Case,
  Client,
  type ClientOptions,
  type GuardOptions,
  type Schemas,
  type SentEffect,
} from "../src/index.js";

export const reviewer = new Client({ token: process.env.REVIEWER_TOKEN });
export const REFUND = { action: "refund", destination: "shop", subject: "order", currency: "USD" } as const;

type Fault = (deliver: () => Promise<Response>) => Promise<Response>;
type Args = Record<string, unknown>;

export const loseRequest: Fault = () => Promise.reject(new TypeError("fetch failed"));
export const loseReply: Fault = async (deliver) => {
  await (await deliver()).text();
  throw new TypeError("fetch failed");
};

/** One test's own client, order and case. `reviewed` needs an approval for each refund, and `unreviewed` none. */
export class Scene {
  readonly order = `order-${randomUUID().replace(/\d/g, "x")}`;
  readonly calls: { args: Args; key: string }[] = [];
  readonly warnings: string[] = [];
  readonly requests: { path: string; body: unknown }[] = [];
  readonly client: Client;
  readonly task: { workflow: string; reference: string; objective: string };
  answer: () => unknown = () => ({ id: "refund-1" });
  readback?: (effect: SentEffect) => { amount?: string };
  #fault?: { route: string; fault: Fault; times: number };

  constructor(workflow: "reviewed" | "unreviewed", options: ClientOptions = {}) {
    this.task = { workflow, reference: this.order, objective: "Refund a broken lamp." };
    this.client = new Client({
      retryFor: 0,
      warn: (message) => this.warnings.push(message),
      fetch: (url, request) => {
        this.requests.push({ path: url.pathname, body: request.body });
        const deliver = () => fetch(url, request);
        const next = this.#fault;
        return next && url.pathname.endsWith(next.route) && next.times-- > 0 ? next.fault(deliver) : deliver();
      },
      ...options,
    });
  }

  /** The next requests to this route meet the fault. */
  on(route: string, fault: Fault, times = 1): void {
    this.#fault = { route, fault, times };
  }

  hold(): Promise<Case> {
    return this.client.hold(this.task);
  }

  /** The shop, which has no defence against duplicates. */
  readonly refund = (args: Args, { idempotencyKey }: Pick<SentEffect, "idempotencyKey">): unknown => {
    this.calls.push({ args, key: idempotencyKey });
    return this.answer();
  };

  /** A guarded refund of this order, for 40.00 unless the call says otherwise. */
  async guarded(options: Partial<GuardOptions<Args, unknown>> = {}) {
    const held = await this.hold();
    const guarded = held.guard(this.refund, { ...REFUND, ...options });
    return { held, refund: (args: Args = {}) => guarded({ order: this.order, amount: "40.00", ...args }) };
  }
}

export async function latest(held: Case) {
  const outcome = (await held.read()).outcomes.at(-1);
  assert(outcome?.proposal);
  return { ...outcome, proposal: outcome.proposal };
}

export async function approve(held: Case, fields: Partial<Schemas["ApprovalRequest"]> = {}): Promise<void> {
  const { id, revision } = (await latest(held)).proposal;
  const body = { revision, ...fields };
  await reviewer.request("post", "/proposals/{proposal_id}/approve", { path: { proposal_id: id }, body });
}

export function throwing(error: unknown): () => never {
  return () => {
    throw error;
  };
}
