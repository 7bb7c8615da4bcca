"""Ways in which a destination answers with something other than what it holds."""

CACHE_HEADERS = [
    {"Age": "120"},
    {"Age": "1", "X-Cache": "Error from cloudfront"},
    {"X-Cache": "MISS, HIT"},
    {"CF-Cache-Status": "HIT"},
    {"Cache-Status": "edge; hit; ttl=30"},
    {"Date": "Tue, 01 Sep 2020 09:00:00 GMT"},
]
# Each takes the key that was asked for, and is answered with the status 200.
ERROR_ENVELOPES = [
    lambda key: {"found": False, "error": "No such refund."},
    lambda key: {"ok": False, "idempotency_key": key},
    lambda key: {"status": "failed", "message": "The database is busy."},
    lambda key: {"id": "req-7", "status": "error"},
    lambda key: {"errors": [{"code": "INTERNAL"}], "data": None},
    lambda key: {"results": [], "items": [], "data": [], "has_more": False, "error": {"code": 503}},
    lambda key: {"code": 50001, "msg": "Busy.", "request_id": "a1", "key": key},
    lambda key: {"detail": "Not found."},
]
