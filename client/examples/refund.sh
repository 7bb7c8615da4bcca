#!/bin/sh
# A refund worker in curl and jq. Each run does what the case says is next, so it pays at most once.
#
#   export CASEKEEP_URL=http://127.0.0.1:8000 CASEKEEP_TOKEN=$(casekeep add_token refund-bot)
#   sh refund.sh
#
# The file refunds.jsonl stands in for a payment service.
set -eu

post() {
  reply=$(curl -sS --fail-with-body "${CASEKEEP_URL%/}/api/v1/$1" -H "Authorization: Bearer $CASEKEEP_TOKEN" --json "$2") ||
    { field "$reply" .detail >&2; return 1; }
  printf '%s' "$reply"
}
field() { printf '%s' "$1" | jq -cr "$2"; }

opened=$(post cases '{"workflow": "returns", "reference": "ticket-3001", "objective": "Refund a broken lamp",
  "outcomes": [{"key": "refund", "description": "Pay back the price of the lamp"}]}')
case=cases/$(field "$opened" .id)
resumed=$(post "$case/resume" '{}')
lease=$(field "$resumed" '{lease: .lease.token}')
outcome=$(field "$resumed" '.case.outcomes[0]')
[ "$(field "$resumed" .lease)" != null ] || { field "$resumed" '.blockers[] | "\(.message) \(.remedy)"'; exit 1; }
trap 'post "$case/pause" "$lease" >/dev/null' EXIT

case $(field "$outcome" .next) in
propose)
  post "$case/proposals" "$(field "$lease" '. + {outcome: "refund", action: "refund", subject: "order-3001",
    destination: "shop", amount: "40.00", currency: "USD"}')" >/dev/null
  echo "Proposed. Run this again once a reviewer has approved it."
  ;;
dispatch)
  asked_at=$(date +%s)
  permission=$(post "proposals/$(field "$outcome" .proposal.id)/dispatch" "$lease")
  attempt=attempts/$(field "$permission" .id)
  [ "$(field "$permission" .may_send)" = true ] || { echo "Casekeep is sending it."; exit; }
  if [ $(($(date +%s) - asked_at)) -ge "$(field "$permission" '.send_within | floor')" ]; then
    post "$attempt/report" '{"result": "not_sent"}' >/dev/null
    echo "The permission came too late. Run this again."
    exit 1
  fi

  # Send the fields of the permission, since a reviewer may have approved less.
  field "$permission" '{key: .idempotency_key, order: .subject, amount}' >>refunds.jsonl
  entry=$(tail -n 1 refunds.jsonl)
  post "$attempt/report" "$(field "$entry" '{result: "accepted", receipt: .}')" >/dev/null

  verified=$(post "$attempt/verify" "$(field "$entry" '{found: true, evidence: "It is in refunds.jsonl",
    observed: {subject: .order, amount}}')")
  echo "Refunded $(field "$entry" .amount) USD: $(field "$verified" .status)."
  ;;
done)
  echo "Refunded $(field "$outcome" .attempt.receipt.amount) USD earlier."
  ;;
*)
  field "$outcome" '.blockers[] | "\(.message) \(.remedy)"'
  ;;
esac
