"""Briefs of random histories, made through the API. What each must hold is kept here, not asked of Casekeep."""

import random
import re
from itertools import count

import pytest

from tests.support.briefs import mark_of

OUTCOMES = [f"step-{number}" for number in range(5)]


class History:
    """Every text holds a word of its own, by which it is looked for."""

    def __init__(self, world, seed):
        self.world, self.random, self.numbers = world, random.Random(seed), count()
        self.bounds, self.hidden, self.doubted = set(), set(), set()
        self.questions, self.records, self.findings, self.summaries = {}, {}, {}, {}
        self.sources, self.disputed, self.outcomes = [], {}, list(OUTCOMES)
        self.reader = world.add_agent(purposes=["support"])
        self.case = world.open(*OUTCOMES, objective=self.text(self.bounds)[1], subjects=["email:pat@example.com"])

    def word(self, *groups):
        word = f"w{next(self.numbers)}x"
        for group in groups:
            group.add(word)
        return word

    def text(self, *groups):
        word = self.word(*groups)
        return word, word + " and so on" * self.random.choice([0, 3, 60])

    def ask(self):
        word, self.questions[word] = self.text(self.bounds)
        self.case.checkpoint(open_questions=[self.questions[word]])

    def answer(self):
        if self.questions:
            word, question = self.questions.popitem()
            self.case.checkpoint(answered=[{"question": question, "answer": self.text()[1]}])
            self.bounds.remove(word)

    def decide(self):
        self.case.checkpoint(decisions=[self.text(self.bounds)[1]], prohibited_actions=[self.word(self.bounds)])

    def find(self):
        (word, text), key = self.text(), self.word()
        self.case.checkpoint(findings=[{"key": key, "text": text}])
        self.findings[key] = word

    def summarise(self):
        word, text = self.text()
        self.summaries[word] = set(self.findings)
        if self.random.random() < 0.5:
            self.case.checkpoint(summary=text)
        else:
            self.case.record(text, kind="summary", parents=[self.case.checkpoint()["record"]])

    def contradict(self):
        if self.findings:
            (key, earlier), (later, text) = self.findings.popitem(), self.text()
            self.case.checkpoint(findings=[{"key": key, "text": text}])
            self.disputed[key] = earlier, later
            self.bounds |= {earlier, later}
            self.doubted |= {earlier, later, *(word for word, keys in self.summaries.items() if key in keys)}

    def overrule(self):
        if self.disputed:
            key, (earlier, later) = self.disputed.popitem()
            conflict = next(each for each in self.case.read()["conflicts"] if each["key"] == key)
            reason = self.text(self.bounds)[1]
            self.world.reviewer.post(f"/conflicts/{conflict['id']}/decide", decision="later", reason=reason)
            self.bounds.remove(earlier)
            self.doubted.remove(later)

    def keep(self):
        pinned = self.random.random() < 0.5
        word, text = self.text(*[self.bounds] * pinned)
        self.records[word] = self.case.record(text, pinned=pinned)["id"]

    def keep_from_the_reader(self):
        self.case.record(self.text(self.hidden)[1], purposes=["billing"], pinned=self.random.random() < 0.5)
        self.case.record(self.text(self.hidden)[1], lifetime="working", lease=self.case.lease)

    def redact(self):
        if self.records:
            word, record = self.records.popitem()
            self.world.privacy.post(f"/records/{record}/redact", reason="It should not be here.")
            self.bounds.discard(word)
            self.hidden.add(word)

    def correct(self):
        if self.records:
            word, record = self.records.popitem()
            self.case.record(self.text(self.doubted)[1], parents=[record])
            correction = self.text(*[self.bounds] * (word in self.bounds))[1]
            self.world.reviewer.post(f"/records/{record}/correct", content=correction, reason="It was wrong.")
            self.bounds.discard(word)
            self.hidden.add(word)

    def cite(self):
        self.sources.append(self.word())
        self.case.checkpoint(sources=[{"uri": self.sources[-1], "version": "1"}])
        self.world.source.post("/sources", uri=self.sources[-1], version="1")

    def change_a_source(self):
        if self.sources:
            self.world.source.post("/sources", uri=self.sources[-1], version="2")
            self.doubted.add(self.sources[-1])
            self.bounds.add(self.sources.pop())

    def propose(self):
        if self.outcomes:
            proposal = self.case.propose(self.outcomes.pop(), subject=self.word(self.bounds))
            if self.random.random() < 0.3:
                self.world.refuse(proposal, reason=self.text(self.bounds)[1])
                return
            self.world.approve(proposal)
            sent = self.case.worker.call("POST", f"/proposals/{proposal['id']}/dispatch", {"lease": self.case.lease})
            if sent.code == 201:
                self.case.report(sent, "no_response")
                self.bounds.add(sent["idempotency_key"])

    def wait(self):
        self.case.leased("waits", description=self.text(self.bounds)[1], until=self.world.later(hours=1))

    def hand_off(self):
        note, to = self.text(self.bounds)[1], self.world.add_person().actor.name
        self.world.reviewer.post("/handoffs", cases=[self.case.id], to=to, note=note)

    def brief(self, size):
        return self.reader.call("GET", f"{self.case.path}/brief?max_chars={size}")

    def check(self):
        needed = int(re.search(r"needs (\d+) characters", self.brief(1).expect(400)["errors"]["max_chars"][0])[1])
        self.brief(needed - 1).expect(400)
        blockers, totals = self.case.read(self.reader).blockers, set()
        for size in (needed, needed + self.random.randrange(2000), 10**6):
            brief = self.brief(size).expect(200)
            text = brief["text"]
            assert len(text) <= size
            assert [word for word in self.bounds | blockers if word not in text] == []
            assert [word for word in self.hidden if word in text] == []
            shown = (word for word in self.doubted if f"> {word}" in text or f"Source `{word}" in text)
            marks = {word: mark_of(text, f"> {word}" if f"> {word}" in text else f"Source `{word}") for word in shown}
            assert "current" not in marks.values(), marks
            totals.add(len(brief["items"]) + sum(each["count"] for each in brief["omitted"]))
        assert len(totals) == 1


STEPS = [
    *(History.ask, History.answer, History.decide, History.find, History.find, History.summarise, History.summarise),
    *(History.contradict, History.contradict, History.overrule, History.keep, History.keep, History.keep),
    *(History.keep_from_the_reader, History.redact, History.correct, History.cite, History.change_a_source),
    *(History.propose, History.propose, History.wait),
]


@pytest.mark.parametrize("seed", range(5))
def test_a_brief_holds_what_bounds_the_work_and_nothing_hidden_or_unmarked(world, seed):
    history = History(world, seed)
    steps = [*history.random.choices(STEPS, k=35), History.hand_off]
    history.random.shuffle(steps)
    for number, step in enumerate(steps, 1):
        step(history)
        world.run("propagation")
        if number % 12 == 0:
            history.check()

    world.request("erasure", "email:pat@example.com")
    # Names are not content: the prohibited actions outlast an erasure.
    assert set(re.findall(r"w\d+x", history.brief(10**6)["text"])) == set(history.case.read()["prohibited_actions"])
