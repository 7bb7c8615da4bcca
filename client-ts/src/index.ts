export type { Amount, Scale } from "./amounts.js";
export type { EffectOptions, Sighting } from "./calls.js";
export type { Case, GuardOptions, NewEffect } from "./case.js";
export { type CaseOptions, Client } from "./client.js";
export type { Effect, Result, SentEffect } from "./effects.js";
export {
  ApprovalPending,
  Blocked,
  CasekeepError,
  ChangesRequested,
  Conflict,
  Declined,
  DifferentEffect,
  Erased,
  Failed,
  Forbidden,
  Invalid,
  NotFound,
  OutcomeUnknown,
  type Problem,
  Refused,
  TooLarge,
  Unauthenticated,
  Unavailable,
} from "./errors.js";
export type { EventOptions, EventPage } from "./feed.js";
export type { ClientOptions } from "./transport.js";
export type { Attempt, Blocker, Outcome, Proposal, RecoveryRecord, Schemas } from "./types.js";
