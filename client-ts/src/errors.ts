/** What the client throws. Every error has a stable `code`, and a message that gives the remedy. */

import { differences, type Effect } from "./effects.js";
import type { Blocker, Proposal } from "./types.js";

export interface Problem {
  detail: string;
  code?: string;
  blockers?: Blocker[];
  /** The messages for each field of an invalid request. */
  errors?: Record<string, string[]>;
  retry_after?: number;
}

/** `status` is the HTTP status and `problem` the whole reply, if Casekeep answered. */
export class CasekeepError extends Error {
  override name = this.constructor.name;
  code = "error";
  status?: number;
  problem?: Problem;
}

export class Invalid extends CasekeepError {
  override code = "invalid";
}

export class Unauthenticated extends CasekeepError {
  override code = "unauthenticated";
}

export class Forbidden extends CasekeepError {
  override code = "forbidden";
}

export class NotFound extends CasekeepError {
  override code = "not_found";
}

export class Erased extends CasekeepError {
  override code = "erased";
}

export class TooLarge extends CasekeepError {
  override code = "too_large";
}

/** Casekeep could not be reached, or could not answer, for as long as the client retried. */
export class Unavailable extends CasekeepError {
  override code = "unavailable";
}

/** The request does not fit the present state. */
export class Conflict extends CasekeepError {
  override code = "conflict";
}

export class Blocked extends Conflict {
  override code = "blocked";

  constructor(readonly blockers: readonly Blocker[]) {
    super(blockers.map(({ message, remedy, code }) => `${message} ${remedy} (${code})`).join("\n"));
  }

  get codes(): string[] {
    return this.blockers.map((blocker) => blocker.code);
  }
}

export class ReviewError extends Blocked {
  constructor(
    blockers: readonly Blocker[],
    readonly proposal: Proposal,
    readonly reason: string | null = null,
  ) {
    super(blockers);
    if (reason) this.message += `\nThe reviewer wrote: ${JSON.stringify(reason)}`;
  }
}

/** `proposal` awaits a reviewer. Nothing was sent. Call again later, or pass `wait`. */
export class ApprovalPending extends ReviewError {}

/** A reviewer sent `proposal` back. Nothing was sent. Call again with other arguments. */
export class ChangesRequested extends ReviewError {}

/** A reviewer refused `proposal`, with a `reason`. Nothing was sent. */
export class Refused extends ReviewError {}

/** A reviewer said no to `proposal` alone. Nothing was sent. You may ask for something else. */
export class Declined extends Refused {}

/** The effect may have happened. It will not be sent again until someone has shown that it did not. */
export class OutcomeUnknown extends CasekeepError {
  override code = "outcome_unknown";

  constructor(
    readonly outcome: string,
    readonly attemptId: string,
    readonly attemptStatus: string,
    { remedy, cause }: { remedy?: string | null; cause?: unknown } = {},
  ) {
    const advice = remedy ?? "Do not send it again.";
    super(`“${outcome}” may or may not have happened: its attempt is ${attemptStatus}. ${advice}`, { cause });
  }
}

/** The effect did not happen. Calling again makes a new attempt. */
export class Failed extends CasekeepError {
  override code = "failed";
}

/** The outcome already has `effect`, which is not what this call asked for. This call sent nothing. */
export class DifferentEffect extends CasekeepError {
  override code = "different_effect";

  constructor(
    readonly outcome: string,
    readonly asked: Effect,
    readonly effect: Effect,
    was: string,
  ) {
    super(
      `“${outcome}” was ${was} with other fields (${differences(asked, effect).join(", ")}), so this call sent ` +
        "nothing. If a second effect is meant, give it an `outcome` key of its own.",
    );
  }
}

const BY_STATUS: Record<number, typeof CasekeepError> = {
  400: Invalid,
  401: Unauthenticated,
  403: Forbidden,
  404: NotFound,
  409: Conflict,
  410: Erased,
  413: TooLarge,
  429: Unavailable,
  502: Unavailable,
  503: Unavailable,
  504: Unavailable,
};

export function errorOf(status: number, problem: Problem): CasekeepError {
  const error = problem.blockers?.length
    ? new Blocked(problem.blockers)
    : new (BY_STATUS[status] ?? CasekeepError)(problem.detail);
  return Object.assign(error, { status, code: problem.code ?? error.code, problem });
}
