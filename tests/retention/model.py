"""What the store should serve, mark stale, keep and destroy, worked out the slow and plain way."""

from dataclasses import dataclass, field


@dataclass(eq=False)
class Note:
    id: str
    case: int
    parents: list
    subjects: set
    # The day on which its own period ends, and whether it also ends with its parents'.
    ends: float
    follows: bool
    versions: list = field(default_factory=list)
    replaced: str | None = None
    redacted: bool = False
    destroyed: bool = False

    def ancestors(self):
        return {each for parent in self.parents for each in (parent, *parent.ancestors())}

    def about(self):
        return self.subjects.union(*(each.subjects for each in self.ancestors()))

    def expires(self):
        return min([self.ends, *(parent.expires() for parent in self.parents if self.follows)])

    def status(self):
        return self.replaced or ("stale" if any(a.replaced == "corrected" for a in self.ancestors()) else "current")


@dataclass
class Store:
    notes: list = field(default_factory=list)
    day: int = 0
    erased: set = field(default_factory=set)
    restricted: set = field(default_factory=set)
    # Each hold's identifier, and the case or subject that it covers.
    holds: dict = field(default_factory=dict)

    def add(self, note):
        note.versions.append(note)
        self.notes.append(note)

    def replace(self, old, new_id, how):
        latest = [parent.versions[-1] for parent in old.parents]
        parents = [each for each in latest if not self.barred(each)]
        self.add(Note(new_id, old.case, parents, old.about(), old.ends, old.follows, old.versions))
        old.replaced = how

    def redact(self, note):
        reached = {note}
        while more := {n for n in self.notes if reached & {*n.parents, *n.versions}} - reached:
            reached |= more
        for each in reached:
            each.redacted |= not each.destroyed

    def barred(self, note):
        return note.redacted or bool(note.about() & (self.erased | self.restricted))

    def serves(self, note):
        return not self.barred(note) and note.expires() > self.day

    def run_jobs(self):
        for note in self.notes:
            about = note.about()
            erased = note.redacted or about & self.erased
            expired = note.expires() <= self.day and not about & self.restricted
            if (erased or expired) and {note.case, *about}.isdisjoint(self.holds.values()):
                note.destroyed = True
