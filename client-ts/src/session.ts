/** Taking a case's lease, renewing it, and releasing it. */

import { Blocked } from "./errors.js";
import { describe } from "./receipts.js";
import { Locks } from "./timing.js";
import type { Transport } from "./transport.js";
import type { Blocker, Outcome, RecoveryRecord, Schemas } from "./types.js";

// A lease lasts five minutes.
const HEARTBEAT_MILLISECONDS = 60_000;
// A worker's own success causes these blockers. When restarted, it must still get in to read its receipts.
const FINISHED_CODES = ["case_closed", "budget_spent"];
const STOPPING_CODES = ["case_cancelled", "frozen", "deadline_passed", "lease_held"];

/** One client's lease on one case. All who hold that case through the client share it, so that none fences another. */
export class CaseSession {
  readonly path: { case_id: string };
  readonly outcomeLocks = new Locks();
  /** For each outcome, a report on its last attempt that has yet to reach Casekeep. */
  readonly pendingReports = new Map<string, () => Promise<unknown>>();
  holders = 0;
  duringPause: Schemas["EventView"][] = [];
  #lease?: string;
  /** Why there is no lease, if Casekeep has said. */
  #blockers: readonly Blocker[] = [];
  #heartbeat?: NodeJS.Timeout;

  constructor(
    readonly transport: Transport,
    readonly id: string,
  ) {
    this.path = { case_id: id };
  }

  read(): Promise<RecoveryRecord> {
    return this.transport.request("get", "/cases/{case_id}", { path: this.path });
  }

  /** Reads one outcome. That serves no context, so it does not count as having read a correction. */
  async outcome(key: string): Promise<Outcome | undefined> {
    const page = await this.transport.request("get", "/cases/{case_id}/outcomes", { path: this.path, query: { key } });
    return page.results[0];
  }

  requireLease(): string {
    if (this.#lease) return this.#lease;
    if (this.#blockers.length) throw new Blocked(this.#blockers);
    throw new TypeError("This case has been released. Hold it again, and use what that gives you.");
  }

  async withLease<T>(request: (lease: string) => Promise<T>, lease = this.requireLease()): Promise<T> {
    try {
      return await request(lease);
    } catch (error) {
      // It is never taken back unasked: whoever has the case now may have changed it.
      if (error instanceof Blocked && error.codes.includes("lease_lost") && this.#lease === lease) {
        this.dropLease(error.blockers.filter((blocker) => !blocker.outcome));
      }
      throw error;
    }
  }

  dropLease(blockers: readonly Blocker[]): void {
    [this.#lease, this.#blockers] = [undefined, blockers];
    clearInterval(this.#heartbeat);
  }

  async sendPendingReport(outcome: string): Promise<void> {
    await this.pendingReports.get(outcome)?.();
    this.pendingReports.delete(outcome);
  }

  /** Tries every one, and then throws the first error. */
  async sendPendingReports(): Promise<void> {
    const keys = [...this.pendingReports.keys()];
    const sending = keys.map((key) => this.outcomeLocks.run(key, () => this.sendPendingReport(key)));
    await Promise.allSettled(sending);
    await Promise.all(sending);
  }

  async enter(body: Schemas["ResumeRequest"]): Promise<RecoveryRecord> {
    if (this.#lease) return this.read();
    const resumed = await this.transport.request("post", "/cases/{case_id}/resume", { path: this.path, body });
    const has = (codes: string[]) => resumed.blockers.some(({ code }) => codes.includes(code));
    this.dropLease(resumed.blockers);
    this.duringPause = resumed.during_pause;
    if (!resumed.case || (!resumed.lease && (!has(FINISHED_CODES) || has(STOPPING_CODES)))) {
      throw new Blocked(resumed.blockers);
    }
    if (resumed.lease) {
      this.#lease = resumed.lease.token;
      this.#heartbeat = setInterval(() => void this.#renew(), HEARTBEAT_MILLISECONDS).unref();
    }
    return resumed.case;
  }

  /** It never throws, which would hide the holder's own result or error. */
  async leave(): Promise<void> {
    const lease = this.#lease;
    this.dropLease([]);
    try {
      await this.sendPendingReports();
      if (lease) await this.transport.request("post", "/cases/{case_id}/pause", { path: this.path, body: { lease } });
    } catch (error) {
      this.#warn("was not paused, so its lease will lapse", error);
    }
  }

  async #renew(): Promise<void> {
    try {
      await this.withLease((lease) =>
        this.transport.request("post", "/cases/{case_id}/heartbeat", { path: this.path, body: { lease } }),
      );
    } catch (error) {
      this.#warn("did not have its lease renewed", error);
    }
  }

  #warn(what: string, error: unknown): void {
    // Blocked means that the lease had already ended.
    if (!(error instanceof Blocked)) this.transport.warn(`Case ${this.id} ${what}. ${describe(error)}`);
  }
}

/** One client's sessions, by case. */
export class SessionPool {
  readonly #sessions = new Map<string, CaseSession>();
  readonly #locks = new Locks();

  constructor(private readonly transport: Transport) {}

  enter(id: string, resume: Schemas["ResumeRequest"]): Promise<[CaseSession, RecoveryRecord]> {
    return this.#locks.run(id, async () => {
      const session = this.#sessions.get(id) ?? new CaseSession(this.transport, id);
      const record = await session.enter(resume);
      session.holders += 1;
      this.#sessions.set(id, session);
      return [session, record];
    });
  }

  async leave(session: CaseSession): Promise<void> {
    // A call may still be sending, as when another in the same Promise.all has thrown. It may hold the case itself.
    if (session.holders === 1) await session.outcomeLocks.idle();
    return this.#locks.run(session.id, async () => {
      session.holders -= 1;
      if (session.holders) return;
      await session.leave();
      // One that may have a report to make is kept, so that the next to hold the case sends it.
      if (!session.pendingReports.size && !session.outcomeLocks.busy) this.#sessions.delete(session.id);
    });
  }
}
