/** A case that this worker holds. */

import { type Amount, exact } from "./amounts.js";
import { BINDING_OPTIONS, type BindingOptions, BoundCall, checkBinding } from "./binding.js";
import { checkCall, type EffectOptions } from "./calls.js";
import { EffectRunner, nothingProposed } from "./effect-runner.js";
import type { Effect, Result, SentEffect } from "./effects.js";
import type { CaseSession } from "./session.js";
import type { RecoveryRecord, Schemas } from "./types.js";
import { mayBeRounded, reviewable } from "./values.js";

export interface GuardOptions<Args, T> extends BindingOptions<Args>, EffectOptions<T> {
  /** The outcome's key. By default, the action. One key is one effect, whatever its arguments. */
  outcome?: string;
}

export interface NewEffect {
  action: string;
  subject: string;
  destination: string;
  amount?: Amount;
  currency?: string;
  arguments?: unknown;
}

type Send<T> = (approved: SentEffect) => T | PromiseLike<T>;

export class Case implements AsyncDisposable {
  readonly id: string;
  /** The latest events between the last use of a lease and this one, oldest first. */
  readonly duringPause: Schemas["EventView"][];
  readonly #leave: () => Promise<void>;
  #left?: Promise<void>;

  constructor(
    /** For this package's own use. */
    readonly session: CaseSession,
    /** The case's state when it was taken. */
    readonly record: RecoveryRecord,
    leave: () => Promise<void>,
  ) {
    [this.id, this.duringPause, this.#leave] = [record.id, session.duringPause, leave];
  }

  /** Wraps a function that has an effect, so that it runs once, and only as approved. It takes named arguments. */
  guard<Args extends object, T>(
    run: (args: Args, effect: SentEffect) => T | PromiseLike<T>,
    options: GuardOptions<NoInfer<Args>, NoInfer<T>>,
  ): (args: Args) => Promise<Result<T>> {
    checkCall(run, options, [...BINDING_OPTIONS, "outcome"]);
    checkBinding(options);
    return async (args) => {
      const call = new BoundCall(run, args, options, { fromModel: false, warn: this.session.transport.warn });
      return new EffectRunner(this.session, options.outcome ?? options.action, call, options).run();
    };
  }

  /** What a guard does, for fields that you put together yourself. `send` gets the approved effect. */
  async perform<T>(outcome: string, effect: NewEffect, send: Send<T>, options: EffectOptions<T> = {}) {
    checkCall(send, options);
    const asked: Effect = {
      action: effect.action,
      subject: effect.subject,
      destination: effect.destination,
      amount: effect.amount === undefined ? null : exact(effect.amount).toFixed(),
      currency: effect.currency?.toUpperCase() ?? null,
      arguments: reviewable(effect.arguments ?? {}, "arguments"),
    };
    return new EffectRunner(this.session, outcome, { asked, send, unapplied: rounded }, options).run();
  }

  /** Sends what is already proposed for an outcome, whoever proposed it. */
  async finish<T>(outcome: string, send: Send<T>, options: EffectOptions<T> = {}) {
    checkCall(send, options);
    return new EffectRunner(this.session, outcome, { send, unapplied: rounded }, options).run();
  }

  /** The case's current state. */
  read(): Promise<RecoveryRecord> {
    return this.session.read();
  }

  /** What the next step needs. Put its `text` in your prompt. */
  brief(query: { outcome?: string; max_chars?: number } = {}): Promise<Schemas["CaseBrief"]> {
    const { transport, path } = this.session;
    return transport.request("get", "/cases/{case_id}/brief", { path, query });
  }

  /** Writes down what is new, such as a `summary` or `findings`. It returns the checkpoint's number. */
  async checkpoint(state: string, fields: Omit<Schemas["CheckpointRequest"], "lease" | "state"> = {}): Promise<number> {
    const { transport, path } = this.session;
    const made = await this.withLease((lease) =>
      transport.request("post", "/cases/{case_id}/checkpoints", { path, body: { ...fields, state, lease } }),
    );
    return made.number;
  }

  /** Takes back an outcome's unsent proposal. It leaves the inbox, and its approvals end. */
  async withdraw(outcome: string, reason?: string): Promise<void> {
    const proposal = (await this.session.outcome(outcome))?.proposal;
    if (!proposal) throw nothingProposed(outcome);
    const path = { proposal_id: proposal.id };
    await this.withLease((lease) =>
      this.session.transport.request("post", "/proposals/{proposal_id}/withdraw", { path, body: { lease, reason } }),
    );
  }

  /** Finishes an outcome that needs no write. */
  async complete(key: string, result: unknown): Promise<void> {
    const { transport, path } = this.session;
    await this.withLease(async (lease) => {
      await transport.request("post", "/cases/{case_id}/outcomes", { path, body: { lease, key, description: key } });
      const input = { path: { ...path, key }, body: { lease, result } };
      await transport.request("post", "/cases/{case_id}/outcomes/{key}/complete", input);
    });
  }

  /** Ends the case. Every effect must be settled, and a reversible one undone or its outcome in `keep_effects`. */
  async close(disposition: string, fields: Omit<Schemas["Disposition"], "disposition"> = {}): Promise<void> {
    const { transport, path } = this.session;
    await this.session.sendPendingReports();
    const closed = await transport.request("post", "/cases/{case_id}/close", {
      path,
      body: { ...fields, disposition },
    });
    this.session.dropLease(closed.blockers);
  }

  /** Makes a request of your own that needs the lease. */
  async withLease<T>(request: (lease: string) => Promise<T>): Promise<T> {
    return this.session.withLease(request);
  }

  /** Sends any report that is still due, and pauses the case unless this client holds it elsewhere too. */
  release(): Promise<void> {
    return (this.#left ??= this.#leave());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.release();
  }
}

/** Another client, or a reviewer, can write a whole number that JavaScript cannot hold. */
function rounded(approved: Effect): string[] {
  return mayBeRounded(approved.arguments) ? ["arguments"] : [];
}
