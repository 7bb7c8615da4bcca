/** The guard's core: take one outcome as far as it can go, calling the function at most once. */

import type { Call, EffectOptions } from "./calls.js";
import { differences, type Effect, effectOf, isAmong, type Result } from "./effects.js";
import {
  ApprovalPending,
  Blocked,
  Conflict,
  DifferentEffect,
  Erased,
  Failed,
  NotFound,
  OutcomeUnknown,
} from "./errors.js";
import { waitWhile } from "./feed.js";
import * as review from "./review.js";
import { type Permission, resultOf, Sender } from "./sending.js";
import type { CaseSession } from "./session.js";
import { now, sleep } from "./timing.js";
import type { Attempt, Outcome, Proposal } from "./types.js";
import { same } from "./values.js";

const MAX_DISPATCHES = 3;
const MAX_SOURCE_RETRIES = 5;

/** It serves one call. */
export class EffectRunner<T> {
  readonly #sender: Sender<T>;
  #proposed = false;
  #sent = false;

  constructor(
    private readonly session: CaseSession,
    private readonly key: string,
    private readonly call: Call<T>,
    private readonly options: EffectOptions<T>,
  ) {
    this.#sender = new Sender(session, key, call, options);
  }

  run(): Promise<Result<T>> {
    return this.#waiting(() => this.#advance().catch((error: unknown) => this.#resultIfBrokered(error)));
  }

  /** Proposes the effect, and throws what `run` would if that is already known. It never calls the function. */
  prepare(): Promise<void> {
    return this.#waiting(async () => {
      const found = await this.#resultOrProposal();
      if ("receipt" in found) return;
      const { blockers } = await this.#outcome();
      // Casekeep reads a stale source again when it is asked for permission.
      if (blockers.every(({ code }) => code === "source_stale")) return;
      const permission = await this.#dispatch(found);
      if (!permission.brokered) await this.#sender.reportNotSent(permission);
    });
  }

  async #waiting<R>(step: () => Promise<R>): Promise<R> {
    const { wait = 0 } = this.options;
    const until = now() + wait;
    for (;;) {
      try {
        return await this.session.outcomeLocks.run(this.key, step);
      } catch (error) {
        if (wait <= 0 || !(await this.#waitOut(error, until))) throw error;
      }
    }
  }

  /** Waits for what caused the error to end, and returns whether it did. */
  async #waitOut(error: unknown, until: number): Promise<boolean> {
    if (error instanceof ApprovalPending) return !this.#sent && this.#waitWhile(isUnderReview, until);
    // Only a sender, or a connector, that is still at work is worth waiting for.
    if (!(error instanceof OutcomeUnknown) || this.session.pendingReports.has(this.key)) return false;
    if (!(await this.#waitWhile(isBeingSettled, until))) return false;
    return ["acknowledged", "succeeded", "failed"].includes((await this.#outcome()).attempt?.status ?? "");
  }

  async #advance(): Promise<Result<T>> {
    const found = await this.#resultOrProposal();
    if ("receipt" in found) return found;
    let proposal = found;
    for (let count = 0; count < MAX_DISPATCHES; count++) {
      const permission = await this.#dispatch(proposal);
      if (permission.brokered) return this.#brokeredResult(permission.secondsLeft());
      if (differences(permission.effect, proposal).length) {
        // A reviewer may have lowered or edited it in the meantime. Anything else is not this call's to send.
        await this.#sender.reportNotSent(permission);
        proposal = await this.#propose(await this.#outcome());
        continue;
      }
      this.#sent = true;
      const result = await this.#sender.transmit(permission, proposal.kind === "write");
      if (result) return result;
      this.#sent = false;
    }
    throw new Failed(`“${this.key}” was not sent: permission came too late ${MAX_DISPATCHES} times. Call again.`);
  }

  /** Casekeep may have sent it on its approval, since this call read the outcome. Any other error is thrown again. */
  async #resultIfBrokered(error: unknown): Promise<Result<T>> {
    if (!(error instanceof Conflict) || error instanceof ApprovalPending) throw error;
    const attempt = (await this.session.outcome(this.key))?.attempt;
    if (!attempt?.brokered || attempt.status === "failed") throw error;
    return this.#brokeredResult((Date.parse(attempt.send_by) - Date.parse(attempt.dispatched_at)) / 1000);
  }

  async #brokeredResult(seconds: number): Promise<Result<T>> {
    this.#sent = true;
    await this.#waitWhile(isInFlight, now() + seconds);
    return this.#earlierResult(await this.#outcome());
  }

  async #resultOrProposal(): Promise<Result<T> | Proposal> {
    await this.session.sendPendingReport(this.key);
    const outcome = await this.session.outcome(this.key);
    if (outcome?.attempt) {
      const isAnswered = this.#sent || outcome.attempt.status !== "failed" || (await this.#wasRejected(outcome));
      if (isAnswered) return this.#earlierResult(outcome);
    }
    return this.#propose(outcome);
  }

  /** Whether the destination has rejected this very call, which a replay must then not send again. */
  async #wasRejected({ attempt, proposal }: Outcome): Promise<boolean> {
    const { asked, hasOwnOutcome } = this.call;
    if (!asked || !hasOwnOutcome || !proposal || attempt?.revision !== proposal.revision) return false;
    if (!attempt.receipts.some(({ result }) => result === "rejected")) return false;
    return isAmong(asked, await review.requestsBehind(this.session.transport, proposal, attempt.revision));
  }

  async #propose(outcome: Outcome | undefined): Promise<Proposal> {
    const { session, key } = this;
    const { transport, path } = session;
    const { asked, hasOwnOutcome } = this.call;
    if (!asked || this.#proposed) {
      if (!outcome?.proposal) throw nothingProposed(key);
      // Proposing again after a wait would undo whatever someone else has proposed since.
      await this.#matchingEffect(outcome.proposal, "proposed again");
      return outcome.proposal;
    }
    const { description = asked.action, undoes, rationale: why } = this.options;
    if (!outcome) {
      await session.withLease((lease) =>
        transport.request("post", "/cases/{case_id}/outcomes", { path, body: { lease, key, description } }),
      );
    } else if (outcome.proposal && !hasOwnOutcome && !review.mayReplace(outcome, asked)) {
      // The likely cause is one guard called in a loop.
      throw new DifferentEffect(key, asked, effectOf(outcome.proposal), "already proposed");
    }
    const rationale = typeof why === "function" ? why(structuredClone(asked)) : why;
    const fields = { ...asked, subject: asked.subject ?? "", outcome: key, undoes, ...(rationale && { rationale }) };
    // Casekeep knows the same request when it sees it, and keeps a reviewer's lower amount or edit.
    const proposal = await session.withLease((lease) =>
      transport.request("post", "/cases/{case_id}/proposals", { path, body: { ...fields, lease } }),
    );
    this.#proposed = true;
    // The function gets this call's own spelling of the arguments, so an approval of another must not count.
    await this.#matchingEffect(proposal, "already proposed");
    return proposal;
  }

  async #dispatch(proposal: Proposal): Promise<Permission> {
    if (proposal.status !== "approved") {
      const { blockers, proposal: latest } = await this.#outcome();
      // For the other blockers, it is the refused dispatch that brings the proposal back to a reviewer.
      if (latest && blockers.length && blockers.every(({ code }) => code === "approval_pending")) {
        throw review.errorFor(blockers, latest);
      }
    }
    const unapplied = this.call.unapplied?.(effectOf(proposal));
    if (unapplied?.length) throw review.cannotApply(proposal, unapplied);
    for (let retries = 0; ; retries++) {
      this.options.signal?.throwIfAborted();
      try {
        return await this.#sender.requestPermission(proposal.id);
      } catch (error) {
        if (!(error instanceof Blocked)) throw error;
        const pause = error.problem?.retry_after;
        if (!pause || error.codes.some((code) => code !== "source_stale") || retries === MAX_SOURCE_RETRIES) {
          throw review.errorFor(error.blockers, (await this.#outcome()).proposal ?? proposal);
        }
        await sleep(pause, this.options.signal);
      }
    }
  }

  /** The result of the attempt that was already made, or the error that says why there is none. */
  async #earlierResult({ attempt, proposal }: Outcome): Promise<Result<T>> {
    if (!attempt || !proposal) throw nothingProposed(this.key);
    if (attempt.status === "failed") {
      const why = JSON.stringify(attempt.error ?? "the destination does not have it");
      throw new Failed(`“${this.key}” did not happen: ${why}`);
    }
    const sent = await this.#matchingEffect(proposal, "already sent", attempt);
    const effect = { ...sent, idempotencyKey: attempt.idempotency_key };
    return resultOf(await this.#sender.verify(attempt, effect), effect);
  }

  /** The effect that was proposed or attempted. It throws unless this call asks for it, or for what it came from. */
  async #matchingEffect(proposal: Proposal, was: string, attempt?: Attempt): Promise<Effect> {
    const requests = await review.requestsBehind(this.session.transport, proposal, (attempt ?? proposal).revision);
    const [effect] = requests;
    let { asked } = this.call;
    if (!effect || (asked && effect.subject === null)) {
      throw new Erased(`“${this.key}” was ${was}, and its fields are no longer kept. This call sent nothing.`);
    }
    if (!asked) return effect;
    // A person who records their own work has no function whose arguments they could give.
    if (attempt?.manual && same(effect.arguments, {})) asked = { ...asked, arguments: {} };
    if (isAmong(asked, requests)) return effect;
    // A model must not hear that the other effect was done while that is unknown.
    if (attempt && this.call.hasOwnOutcome) resultOf(attempt, { ...effect, idempotencyKey: attempt.idempotency_key });
    throw new DifferentEffect(this.key, asked, effect, was);
  }

  async #outcome(): Promise<Outcome> {
    const outcome = await this.session.outcome(this.key);
    if (!outcome) throw nothingProposed(this.key);
    return outcome;
  }

  #waitWhile(condition: (outcome: Outcome) => boolean, until: number): Promise<boolean> {
    const { transport, id: caseId } = this.session;
    const { signal } = this.options;
    return waitWhile(transport, async () => condition(await this.#outcome()), { caseId, until, signal });
  }
}

export function nothingProposed(key: string): NotFound {
  return new NotFound(`Nothing is proposed for “${key}”. The case's \`outcomes\` have its keys.`);
}

function isUnderReview({ blockers, proposal }: Outcome): boolean {
  return proposal !== null && review.errorFor(blockers, proposal) instanceof ApprovalPending;
}

function isInFlight({ attempt }: Outcome): boolean {
  return attempt?.status === "in_flight";
}

function isBeingSettled(outcome: Outcome): boolean {
  return isInFlight(outcome) || (outcome.attempt?.status === "unknown" && outcome.attempt.reading_back);
}
