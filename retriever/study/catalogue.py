"""The references with their labels as stored, which the published ones follow after a refit."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from retriever.answering.snapshot import Snapshot
from retriever.labelling import actions
from retriever.labelling.actions import Answer, Done
from retriever.labelling.photos import spelled
from retriever.results import Match
from retriever.store import browsing, changes, classes, corrections, references
from retriever.store.identity import by_place
from retriever.store.records import Correction, Edit
from retriever.text import name_of


class Entry(NamedTuple):
    """`key` names its content too, since an id can pass to another picture."""

    key: str
    image: Match
    member: int
    by_person: bool


class Catalogue:
    """Use it inside the transaction of its snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._db = snapshot.db
        arriving, leaving = changes.difference(self._db, snapshot.state.framing)
        self._changed = {one.picture: one for one in arriving}
        self._gone = {one.picture for one in leaving.values()} - self._changed.keys()

    @cached_property
    def labels(self) -> dict[int, str | None]:
        """By picture."""
        return {
            picture: self._changed[picture].label if picture in self._changed else label
            for picture, label in browsing.labels(self._db).items()
            if picture not in self._gone
        }

    def entries(self, pictures: Sequence[int]) -> list[Entry]:
        """Of those that are still there."""
        members = browsing.members(self._db, [one for one in pictures if one not in self._gone])
        published = references.by_id(self._db, [member for member, _ in members.values()])
        found = []
        for picture in filter(members.__contains__, pictures):
            member, content = members[picture]
            one = self._changed.get(picture, published[member])
            found.append(
                Entry(f"{picture}-{content[:6].hex()}", one.match(), member, one.corrected)
            )
        return found

    def named(self, keys: Sequence[str]) -> list[Entry]:
        numbers = (key.partition("-")[0] for key in keys)
        pictures = [int(number) for number in numbers if number.isdecimal()]
        return [one for one in self.entries(pictures) if one.key in keys]

    def label(self, scope: str, answers: Sequence[Answer], in_bulk: bool) -> Done:
        """Labels given `in_bulk` pass over the pictures that a person labelled singly."""
        db, spelling, edits, names = self._db, classes.spelling(self._db), [], []
        wanted = {one.key: one for one in answers}
        entries = self.named(list(wanted))
        stale, passed_over = len(wanted) - len(entries), 0
        for entry in entries:
            answer, now = wanted[entry.key], entry.image.label
            label = None if answer.label is None else spelled(answer.label, spelling)
            new, earlier = self._correction(entry, label or "")
            is_seen = any(not one.in_bulk for one in earlier)
            if (now == label and (is_seen or (in_bulk and earlier))) or not (label or earlier):
                continue
            if now != answer.was:
                stale += 1
            elif in_bulk and is_seen:
                passed_over += 1
            else:
                new = replace(new, in_bulk=in_bulk)
                edits.append(Edit(added=[new]) if label else Edit(removed=earlier))
                names.append(name_of(os.path.basename(entry.image.path), entry.image.object))
        done = actions.do(db, scope, Edit.joined(edits), names, stale)
        also = f" Left {passed_over} that a person had labelled singly." if passed_over else ""
        return replace(done, words=done.words + also)

    def _correction(self, entry: Entry, label: str) -> tuple[Correction, list[Correction]]:
        """The label to save, and those that the picture has."""
        (new,) = references.as_corrections(self._db, [entry.member], label)
        (earlier,) = by_place(corrections.of_photo(self._db, new.hash), [(new.number, new.box)])
        return new, earlier
