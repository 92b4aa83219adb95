"""Save changes of labels, and keep those of the review page so that they can be taken back.

Everything here runs inside one writing transaction.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from retriever.errors import RetrieverError
from retriever.lots.record import object_key
from retriever.store import classes, corrections, history, lots, unlearned
from retriever.store.database import Database
from retriever.store.records import Edit
from retriever.text import counted, listed


@dataclass(frozen=True)
class Answer:
    """What a person says of the picture with this key, which was shown to her as labelled `was`.

    With `label` None she takes its label away.
    """

    key: str
    was: str | None
    label: str | None


@dataclass(frozen=True)
class Done:
    """What happened, in words, and after an undo or redo the keys of the objects that it moved."""

    words: str
    keys: list[str] = field(default_factory=list)


def save(db: Database, edit: Edit) -> Edit:
    """Change the labels, and the lots' decisions with them. Returns the edit that reverses it."""
    reverse = corrections.apply(db, edit)
    if changed := [*edit.added, *reverse.added]:
        lots.follow_labels(db, changed)
        unlearned.mark(db)
    return reverse


def do(db: Database, scope: str, edit: Edit, names: Sequence[str], stale: int) -> Done:
    """Save an edit of the pictures with these names. `stale` others were not as they were shown."""
    if not names:
        return Done("Nothing changed." + _left(stale))
    what = names[0] if len(names) == 1 else counted(len(names), "picture")
    given = listed(sorted({one.label for one in edit.added}), 3)
    words = f"labelled {what} as {given}" if given else f"removed the label of {what}"
    history.add(db, scope, words, save(db, edit))
    return Done(f"Saved: {words}." + _left(stale))


def turn(db: Database, number: int, undo: bool) -> Done:
    """Undo an action, or redo it. Asking twice does it once."""
    if not (action := history.find(db, number)):
        raise RetrieverError("That step is no longer remembered, so nothing changed.")
    verb = "undone" if undo else "redone"
    if action.is_undone == undo:
        return Done(f"Already {verb}: {action.words}.")
    if action != (history.to_undo if undo else history.to_redo)(db, action.scope):
        raise RetrieverError("Something else has been done here since, so nothing changed.")
    edit, stale = _still_possible(db, history.reverse_of(db, action))
    history.turn(db, action, save(db, edit))
    keys = [object_key(one.hash.hex(), one.number) for one in (*edit.removed, *edit.added)]
    return Done(f"{verb.capitalize()}: {action.words}." + _left(stale), list(dict.fromkeys(keys)))


def _still_possible(db: Database, edit: Edit) -> tuple[Edit, int]:
    """Under today's class names, and without the pictures that were labelled elsewhere since."""
    spelling = classes.spelling(db, with_former=True)
    expected = {(one.hash, one.number): [spelling(one.label)] for one in edit.removed}
    stale = {
        key
        for one in (*edit.removed, *edit.added)
        if [now.label for now in corrections.in_place_of(db, one)]
        != expected.get(key := (one.hash, one.number), [])
    }
    removed, added = (
        [
            replace(one, label=spelling(one.label))
            for one in side
            if (one.hash, one.number) not in stale
        ]
        for side in (edit.removed, edit.added)
    )
    return Edit(removed, added), len(stale)


def _left(stale: int) -> str:
    return f" Left {counted(stale, 'picture')} that had been changed elsewhere." if stale else ""
