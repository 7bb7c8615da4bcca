/** What a reviewer's answer to a proposal means for the caller. */

import { differences, type Effect, effectOf } from "./effects.js";
import { ApprovalPending, Blocked, ChangesRequested, Declined, Refused } from "./errors.js";
import type { Transport } from "./transport.js";
import type { Blocker, Outcome, Proposal } from "./types.js";

const AWAITING = ["approval_pending", "approval_expired", "approval_revoked", "policy_changed"];
// Nobody waits on a proposal with one of these statuses.
const SET_ASIDE = ["changes_requested", "declined", "withdrawn"];

export function errorFor(blockers: readonly Blocker[], proposal: Proposal): Blocked {
  if (proposal.status === "refused") return new Refused(blockers, proposal, proposal.refusals[0]?.reason);
  if (proposal.status === "declined") return new Declined(blockers, proposal, proposal.declined?.reason);
  if (proposal.status === "changes_requested") {
    return new ChangesRequested(blockers, proposal, proposal.changes_requested);
  }
  // An effect that was done in another case goes ahead once a reviewer says that the repeat is meant.
  const awaiting = proposal.repeats ? [...AWAITING, "effect_done"] : AWAITING;
  const codes = blockers.map(({ code }) => code).filter((code) => code !== "dependency_pending" && code !== "waiting");
  const isPending = codes.length > 0 && codes.every((code) => awaiting.includes(code));
  return isPending ? new ApprovalPending(blockers, proposal) : new Blocked(blockers);
}

/** Whether `asked` may replace the outcome's proposal. One for another target would drop a pending request. */
export function mayReplace({ proposal, attempt }: Outcome, asked: Effect): boolean {
  if (proposal?.subject == null || SET_ASIDE.includes(proposal.status)) return true;
  const wasTurnedDown = attempt?.revision === proposal.revision;
  return (
    wasTurnedDown || !differences(asked, proposal).some((name) => ["action", "subject", "destination"].includes(name))
  );
}

/** A revision's effect, and then the requests that reviewers lowered or edited into it. */
export async function requestsBehind(transport: Transport, proposal: Proposal, revision: number): Promise<Effect[]> {
  if (proposal.revision === revision && !proposal.lowered_by && !proposal.edited_by) return [effectOf(proposal)];
  const history = await transport.request("get", "/proposals/{proposal_id}", { path: { proposal_id: proposal.id } });
  const requests = [];
  for (const each of history.revisions.toReversed()) {
    if (each.revision === revision || (each.revision < revision && !each.lowered_by)) {
      requests.push(effectOf(each));
      if (!each.lowered_by && !each.edited_by) break;
    }
  }
  return requests;
}

/** The error for a lowering or an edit that the guard cannot apply to these arguments, so the caller must. */
export function cannotApply(proposal: Proposal, names: readonly string[]): ChangesRequested {
  const listed = names.map((name) => `\`${name}\``).join(", ");
  const amount = proposal.amount === null ? "" : `${proposal.amount} ${proposal.currency ?? ""} with `;
  const blocker = {
    code: "approval_pending",
    message: `A reviewer approved ${amount}${JSON.stringify(proposal.arguments)}, but ${listed} cannot be sent that way.`,
    remedy: "Call again with what was approved and with arguments to match, or with others for a new approval.",
    cleared_by: "the worker",
    outcome: proposal.outcome,
  };
  return new ChangesRequested([blocker], proposal);
}
