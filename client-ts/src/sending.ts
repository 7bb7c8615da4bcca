/** One transmission: get permission, call the function once, and report the result. */

import { randomUUID } from "node:crypto";

import { type Call, type EffectOptions, isErrorClass } from "./calls.js";
import { effectOf, type Result, type SentEffect } from "./effects.js";
import { Blocked, CasekeepError, Failed, OutcomeUnknown, Unavailable } from "./errors.js";
import * as receipts from "./receipts.js";
import type { CaseSession } from "./session.js";
import { stopwatch } from "./timing.js";
import type { Attempt, Schemas } from "./types.js";
import { isPlainObject } from "./values.js";

type Report = Schemas["Report"];

export interface Permission {
  attemptId: string;
  effect: SentEffect;
  brokered: boolean;
  wouldBlock: string[];
  /** How long it lasts, counted from before it was asked for. */
  secondsLeft: () => number;
}

export class Sender<T> {
  constructor(
    private readonly session: CaseSession,
    private readonly outcome: string,
    private readonly call: Call<T>,
    private readonly options: EffectOptions<T>,
  ) {}

  async requestPermission(proposalId: string): Promise<Permission> {
    const { session } = this;
    const lease = session.requireLease();
    const input = { path: { proposal_id: proposalId }, body: { lease }, idempotencyKey: randomUUID() };
    const dispatch = () =>
      session.withLease(() => session.transport.request("post", "/proposals/{proposal_id}/dispatch", input), lease);
    const elapsed = stopwatch();
    const reply = await dispatch().catch((error: unknown) => {
      if (error instanceof Unavailable || !(error instanceof CasekeepError)) {
        session.pendingReports.set(this.outcome, () => this.#cancelLostDispatch(dispatch));
      }
      throw error;
    });
    // A replay means that the reply with the permission was lost. Only this call knows the key, so nobody sent.
    const seconds = reply.brokered || (reply.may_send && !reply.replayed) ? reply.send_within : 0;
    return {
      attemptId: reply.id,
      effect: { ...effectOf(reply), idempotencyKey: reply.idempotency_key },
      brokered: reply.brokered,
      wouldBlock: reply.would_block,
      secondsLeft: () => seconds - elapsed(),
    };
  }

  async reportNotSent({ attemptId }: Permission): Promise<void> {
    this.session.pendingReports.set(this.outcome, () => this.#postReport(attemptId, { result: "not_sent" }));
    await this.session.sendPendingReport(this.outcome);
  }

  /** Calls the function and reports its result. It gives undefined if it was too late to begin. */
  async transmit(permission: Permission, isWrite: boolean): Promise<Result<T> | undefined> {
    if (permission.secondsLeft() <= 0 || this.options.signal?.aborted) {
      await this.reportNotSent(permission);
      return undefined;
    }
    // Nothing may be awaited between that check and this call.
    let value: T;
    try {
      value = await this.call.send(permission.effect);
    } catch (error) {
      return this.#afterError(permission, error, this.#isRejection(error));
    }
    if (receipts.isUnfinished(value)) {
      const error = new TypeError(
        "The function returned a generator, a stream or a function, so its work is unfinished.",
      );
      return this.#afterError(permission, error, false);
    }
    return this.#afterReturn(permission, value, isWrite);
  }

  /** Runs the caller's readback, reports what it found, and returns the attempt. A failure changes nothing. */
  async verify(attempt: Attempt, effect: SentEffect): Promise<Attempt> {
    const { readback } = this.options;
    if (!readback || !["in_flight", "acknowledged", "unknown"].includes(attempt.status)) return attempt;
    try {
      const seen: unknown = await readback(structuredClone(effect));
      if (seen != null && !isPlainObject(seen)) {
        throw new TypeError("`readback` must return a plain object of the fields that the destination holds, or null.");
      }
      // Never `found: false`: under a reviewer's token that would count, and a send may still be on its way.
      const body = seen
        ? { found: true, evidence: "The worker's readback found it.", observed: this.#evidence(seen) }
        : { found: null, evidence: "The worker's readback found nothing." };
      const path = { attempt_id: attempt.id };
      return await this.session.transport.request("post", "/attempts/{attempt_id}/verify", { path, body });
    } catch (error) {
      this.#warn(`“${this.outcome}” was not verified.`, error);
      return attempt;
    }
  }

  async #afterReturn(permission: Permission, value: T, isWrite: boolean): Promise<Result<T>> {
    const { attemptId, effect, wouldBlock } = permission;
    const body = await receipts.bodyOf(value);
    const [receipt, status] = [this.#evidence(body), receipts.httpStatus(value)];
    const failure = new Failed(
      `The function returned a failure: ${JSON.stringify(receipt).slice(0, 1000).toWellFormed()}`,
    );
    const rejected = this.#isDeclaredRejection(value);
    const saysFailed = isWrite && receipts.saysFailed(body);
    // Casekeep reads every receipt, and takes none that says "failed" for an acknowledgement. It can miss these.
    if (rejected || (saysFailed && receipts.lostItsFields(body, receipt)) || (status ?? 0) >= 300) {
      return this.#afterError(permission, failure, rejected, { receipt, http_status: status });
    }
    const report = { result: "accepted", receipt, correlation_id: this.#correlationId(receipt) } as const;
    const attempt = await this.#report(attemptId, report);
    if (!attempt) {
      if (saysFailed) throw new OutcomeUnknown(this.outcome, attemptId, "unreported", { cause: failure });
      return { effect, receipt, status: "unreported", attemptId, called: true, value, wouldBlock };
    }
    if (attempt.status === "failed") throw failure;
    return { ...resultOf(await this.verify(attempt, effect), effect), called: true, value, wouldBlock };
  }

  async #afterError(permission: Permission, error: unknown, rejected: boolean, answer?: Partial<Report>) {
    const { attemptId, effect } = permission;
    const attempt = await this.#report(attemptId, {
      result: rejected ? "rejected" : "no_response",
      error: this.#evidence(receipts.describe(error)),
      http_status: receipts.httpStatus(error),
      ...answer,
    });
    if (!attempt) throw new OutcomeUnknown(this.outcome, attemptId, "unreported", { cause: error });
    if (attempt.status === "failed") throw error;
    return { ...resultOf(await this.verify(attempt, effect), effect, error), called: true };
  }

  /** Whether `rejects` covers the error. No class covers a time-out or a broken connection. */
  #isRejection(error: unknown): boolean {
    const isListed = this.options.rejects?.some((each) => isErrorClass(each) && error instanceof each) ?? false;
    return isListed && !receipts.isUnanswered(error);
  }

  #isDeclaredRejection(value: T): boolean {
    try {
      // Only `true` counts: the promise that an async test returns is truthy whatever it finds.
      return this.options.rejects?.some((test) => !isErrorClass(test) && (test(value) as unknown) === true) ?? false;
    } catch (error) {
      this.#warn(`A test in \`rejects\` threw on the result of “${this.outcome}”.`, error);
      return false;
    }
  }

  #correlationId(receipt: unknown): string | undefined {
    const id = this.options.correlation && receipts.field(receipt, this.options.correlation);
    if (typeof id !== "string" && typeof id !== "number") return undefined;
    return String(id).trim().slice(0, 2000).toWellFormed() || undefined;
  }

  /** It gives undefined if the report failed. The next call, or the release of the case, then tries again. */
  async #report(attemptId: string, body: Report): Promise<Attempt | undefined> {
    const send = () => this.#postReport(attemptId, body);
    this.session.pendingReports.set(this.outcome, send);
    try {
      const attempt = await send();
      this.session.pendingReports.delete(this.outcome);
      return attempt;
    } catch (error) {
      this.#warn(`Attempt ${attemptId} was not reported as ${body.result}.`, error);
      return undefined;
    }
  }

  /** Repeats a dispatch that got no answer, to learn whether it made an attempt, and reports that as not sent. */
  async #cancelLostDispatch(dispatch: () => Promise<Schemas["Permission"]>): Promise<void> {
    const attempt = (await this.session.outcome(this.outcome))?.attempt;
    if (!attempt || attempt.brokered || !["in_flight", "unknown"].includes(attempt.status)) return;
    const reply = await dispatch().catch((error: unknown) => {
      // Blocked means that the attempt is another sender's.
      if (!(error instanceof Blocked)) throw error;
    });
    if (reply) await this.#postReport(reply.id, { result: "not_sent" });
  }

  #postReport(attemptId: string, body: Report): Promise<Attempt> {
    const path = { attempt_id: attemptId };
    return this.session.transport.request("post", "/attempts/{attempt_id}/report", { path, body });
  }

  #evidence(value: unknown) {
    return receipts.evidence(value, this.call.secrets ?? []);
  }

  #warn(message: string, error: unknown): void {
    this.session.transport.warn(`${message} ${JSON.stringify(this.#evidence(receipts.describe(error)))}`);
  }
}

/** It throws `OutcomeUnknown` unless the destination accepted the attempt. */
export function resultOf(attempt: Attempt, effect: SentEffect, cause?: unknown): Result<never> {
  const { id, status, receipt } = attempt;
  if (status !== "acknowledged" && status !== "succeeded") {
    throw new OutcomeUnknown(attempt.outcome, id, status, { remedy: attempt.next_step, cause });
  }
  return { effect, receipt, status, attemptId: id, called: false, wouldBlock: attempt.would_block };
}
