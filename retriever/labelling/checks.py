"""Save what a person says of a stored lot's objects.

No photo is read, so that it takes milliseconds. The next refit cuts the labels' copies.
"""

from collections.abc import Sequence
from dataclasses import replace

from retriever.labelling import actions
from retriever.labelling.actions import Answer, Done
from retriever.labelling.photos import spelled
from retriever.lots.limits import is_not_goods
from retriever.lots.record import LotObject
from retriever.store import classes, corrections, history, lots
from retriever.store.database import Database
from retriever.store.identity import by_place
from retriever.store.records import Correction, Edit

TAKEN_OUT = " What is not goods leaves the lot, and counts as no defect."


def check(db: Database, lot: int, answers: Sequence[Answer]) -> Done:
    """An object that already has the label stays as it is, so asking twice does it once."""
    spelling, edits, names, stale = classes.spelling(db), [], [], 0
    for answer in {one.key: one for one in answers}.values():
        one = lots.find_object(db, lot, answer.key)
        label = None if answer.label is None else spelled(answer.label, spelling)
        if one.decision != label and one.decision != answer.was:
            stale += 1
        elif one.decision != label:
            edits.append(_edit(db, one, lots.on_photo(db, lot, one.key), label))
            names.append(one.name)
    edit = Edit.joined(edits)
    of_goods = [one.label for one in edit.added if not is_not_goods(one.label)]
    lots.add_keys(db, lot, of_goods)
    done = actions.do(db, history.lot_scope(lot), edit, names, stale)
    return replace(done, words=done.words + TAKEN_OUT) if len(of_goods) < len(edit.added) else done


def _edit(db: Database, one: LotObject, beside: list[LotObject], label: str | None) -> Edit:
    content, places = bytes.fromhex(one.content), [other.place for other in beside]
    earlier = by_place(corrections.of_photo(db, content), places)[beside.index(one)]
    is_alone = not one.number or [k for k in beside if k.flaw in (None, "clump")] == [one]
    new = Correction(content, one.number, one.box, one.decision or "", one.path, is_alone)
    if one.decision and not earlier:  # It has outlived its label, and an undo must bring it back.
        corrections.apply(db, Edit(added=(earlier := [new])))
    elif earlier and (earlier[-1].number, earlier[-1].box) == (one.number, one.box):
        kept = corrections.copy_of(db, earlier[-1])
        new = replace(earlier[-1], of_photo=is_alone, in_bulk=False, kept=kept)
    return Edit(earlier, [replace(new, label=label)] if label else [])
