"""The store: LangGraph's long-term memory, as governed records."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, Self

from langgraph.config import get_config
from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
)

from casekeep_client.client import AsyncClient, Client
from casekeep_client.langgraph.running_thread import saver_in
from casekeep_client.langgraph.saving import run_fields
from casekeep_client.langgraph.threads import reference_of
from casekeep_client.session import logger
from casekeep_client.steps import Steps, arun, run
from casekeep_client.transport import Json

Namespace = tuple[str, ...]
Naming = str | Callable[[Namespace, str], str]

MAX_PAGE = 1000
_ABOUT_OTHERS = (
    "A thread read %d memory item(s) about someone who is not its subject. Erasing that person will not reach a copy "
    "in the thread's state. Add them to `casekeep_subjects`, or write such items to a `shared` namespace."
)


class CasekeepStore(BaseStore):
    """Keeps each item as a record of `workflow`. It serves sync and async graphs.

    An item that is written during a thread is about that thread's subjects, and is erased with them.
    """

    supports_ttl = True

    def __init__(
        self,
        client: Client | AsyncClient,
        *,
        workflow: str,
        subjects: Mapping[Namespace, Naming] | None = None,
        shared: Sequence[Namespace] = (),
        purposes: Sequence[str] = (),
        retention_class: str | None = None,
        ttl: TTLConfig | None = None,
    ) -> None:
        """`subjects` says whom the items under a namespace prefix are about. In a prefix, `*` is any one label.

        Each value is a function of the namespace and key, or a template over them, as in
        `{("users", "*"): "customer:{1}", ("contacts",): "email:{key}"}`.
        Items under a `shared` prefix take neither subjects nor lineage from the thread that writes them.
        """
        for option, prefixes in (("subjects", subjects or ()), ("shared", shared)):
            if not all(isinstance(prefix, tuple) for prefix in prefixes):
                raise TypeError(f"{option}: Give each namespace prefix as a tuple, such as ('users', '*').")
        self.client, self.workflow, self.ttl_config = client, workflow, ttl
        self._subjects, self._shared = dict(subjects or {}), list(shared)
        self._filing: Json = {"purposes": purposes, "retention_class": retention_class}

    def derived_from(self, *records: str) -> Self:
        """The same store, whose writes also follow the correction and erasure of the records with these IDs."""
        derived = copy.copy(self)
        derived._filing = self._filing | {"parents": [*self._filing.get("parents", ()), *records]}
        return derived

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return run(self._batch(list(ops)))

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await arun(self._batch(list(ops)))

    def _batch(self, ops: list[Op]) -> Steps[list[Result]]:
        """As in LangGraph's own stores, reads see none of the batch's writes, and an item's last write wins."""
        during = self._running_thread()
        results: list[Result] = []
        for op in ops:
            results.append(None if isinstance(op, PutOp) else (yield from self._read(op, during)))
        for write in {(tuple(op.namespace), op.key): op for op in ops if isinstance(op, PutOp)}.values():
            yield from self._write(write, during)
        return results

    def _running_thread(self) -> Json | None:
        try:
            config = get_config()
        except RuntimeError:
            return None
        configurable = config.get("configurable") or {}
        if "thread_id" not in configurable and "casekeep_subjects" not in configurable:
            return None
        saver, has_id = saver_in(configurable), "thread_id" in configurable
        return {
            "workflow": saver.workflow if saver else self.workflow,
            "thread": reference_of(configurable.get("thread_id", "")),
            "has_id": has_id,
            "saved_here": has_id and saver is not None,
            **run_fields(config),
        }

    def _read(self, op: Op, during: Json | None) -> Steps[Result]:
        if isinstance(op, GetOp):
            reply = yield from self._post(
                "get", namespace=op.namespace, key=op.key, refresh_ttl=op.refresh_ttl, during=during
            )
            return next((Item(**_fields(each)) for each in reply["results"]), None)
        if isinstance(op, SearchOp):
            asked = {"prefix": op.namespace_prefix, "filter": op.filter or {}, "query": op.query or ""}
            found = yield from self._pages("search", op, **asked, refresh_ttl=op.refresh_ttl, during=during)
            return [SearchItem(**_fields(each), score=each["score"]) for each in found]
        if isinstance(op, ListNamespacesOp):
            conditions = [each._asdict() for each in op.match_conditions or ()]
            found = yield from self._pages("namespaces", op, conditions=conditions, max_depth=op.max_depth)
            return [tuple(each) for each in found]
        raise TypeError(f"A store has no operation {type(op).__name__}.")

    def _write(self, op: PutOp, during: Json | None) -> Steps[None]:
        if op.value is None:
            yield from self._post("delete", namespace=op.namespace, key=op.key)
            return
        namings = [naming for prefix, naming in self._subjects.items() if _is_under(op.namespace, prefix)]
        yield from self._post(
            "put",
            namespace=op.namespace,
            key=op.key,
            value=dict(op.value) if isinstance(op.value, Mapping) else op.value,
            ttl_minutes=op.ttl,
            searchable=op.index is not False,
            subjects=[_subject(naming, op) for naming in namings],
            during=None if any(_is_under(op.namespace, prefix) for prefix in self._shared) else during,
            **self._filing,
        )

    def _pages(self, route: str, op: SearchOp | ListNamespacesOp, **asked: Any) -> Steps[list[Any]]:
        found: list[Any] = []
        while True:
            limit, offset = min(op.limit - len(found), MAX_PAGE), op.offset + len(found)
            reply = yield from self._post(route, **asked, limit=limit, offset=offset)
            found += reply["results"]
            if len(found) >= op.limit or not reply["more"]:
                return found

    def _post(self, route: str, **body: Any) -> Steps[Json]:
        reply = yield from self.client.transport.request(
            "POST", f"/memory/{route}", {"workflow": self.workflow, **body}
        )
        if reply.get("about_others"):
            logger.warning(_ABOUT_OTHERS, reply["about_others"])
        return reply


def _is_under(namespace: Namespace, prefix: Namespace) -> bool:
    labels = zip(prefix, namespace, strict=False)
    return len(prefix) <= len(namespace) and all(wanted in ("*", label) for wanted, label in labels)


def _subject(naming: Naming, op: PutOp) -> str:
    if callable(naming):
        return naming(op.namespace, op.key)
    try:
        return naming.format(*op.namespace, key=op.key)
    except LookupError:
        raise ValueError(
            f"subjects: {naming!r} does not fit a namespace of {len(op.namespace)} label(s). "
            "Use {0} for its first label, {1} for its second, and {key} for the key."
        ) from None


def _fields(item: Json) -> Json:
    times = {name: datetime.fromisoformat(item[name]) for name in ("created_at", "updated_at")}
    return {"namespace": tuple(item["namespace"]), "key": item["key"], "value": item["value"], **times}
