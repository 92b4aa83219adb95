"""Keep the classes in one spelling, and people's labels in step with renamed and moved files."""

import os
from collections import Counter
from collections.abc import Mapping

from retriever.errors import UsageError
from retriever.labelling.photos import spelled
from retriever.spelling import Spelling, spelling_key
from retriever.store import classes, corrections, lots, unlearned
from retriever.store.classes import FORMER, IDLE, USED
from retriever.store.database import Database
from retriever.text import as_label, counted, is_under, listed

Located = set[tuple[str, bytes, str | None]]
"""Each file's path, hash and class."""


def rename(db: Database, old: str, new: str) -> None:
    """Rename a class and those nested in it. If `new` is a class already, the two merge."""
    spelling, used, old = classes.spelling(db), classes.by_label(db, USED), as_label(old)
    if old in used and old not in spelling.classes:  # A folder that was renamed or merged before.
        classes.save(db, USED, used | {old: spelled(new, Spelling(spelling.classes))})
        return
    old = spelling(old)
    chosen = sorted(name for name in spelling.classes if is_under(name, old))
    if not chosen:
        known = listed(sorted(spelling.classes)) or "none"
        raise UsageError(f"The index has no class '{old}'. There are: {known}.")
    others = Spelling(spelling.classes.difference(chosen))
    new = spelled(new, others)
    renamed = {old: new} | {name: others.learn(new + name.removeprefix(old)) for name in chosen}
    classes.save(db, USED, {label: renamed.get(name, name) for label, name in used.items()})
    if any(is_under(label, old) for label in used):  # For subfolders that come later.
        classes.save(db, IDLE, classes.by_label(db, IDLE) | {old: old})
    _carry_over(db, renamed)


def _carry_over(db: Database, renamed: Mapping[str, str]) -> None:
    """Rename people's labels, and remember the names for sheets that were written before."""
    if not renamed:
        return
    every = corrections.every(db)
    corrections.relabel(db, {one.id: renamed[one.label] for one in every if one.label in renamed})
    lots.rename(db, renamed)
    unlearned.advance(db)  # Or an open page would go on giving the old names.
    for state, more in ((IDLE, {}), (FORMER, renamed)):
        known = {
            label: renamed.get(name, name) for label, name in classes.by_label(db, state).items()
        }
        classes.save(db, state, known | dict(more))


def respell(db: Database, renamed: Mapping[str, str]) -> list[str]:
    """Give each label of a file its class; a spelling that the index has stays. Returns notes."""
    old, labels, known = classes.by_label(db, USED, IDLE), classes.file_labels(db), Spelling()
    for name in (*(old[one] for one in labels if one in old), *classes.by_label(db, USED).values()):
        known.learn(renamed.get(name, name))
    aliases = {one: name for one, name in old.items() if spelling_key(one) != spelling_key(name)}
    spelling = Spelling(sorted(known.classes), aliases)
    new = {label: spelling.learn(old.get(label, label)) for label in labels}
    classes.save(db, USED, new)
    classes.save(db, IDLE, {label: name for label, name in aliases.items() if label not in new})
    classes.save(db, FORMER, classes.by_label(db, FORMER) | dict(renamed))
    given = {label: spelling.learn(label) for label in corrections.labels(db)}
    _carry_over(db, {label: name for label, name in given.items() if label != name})
    read = [
        f"'{label}' as '{name}'" for label, name in new.items() if old.get(label, label) != name
    ]
    return [f"Read {listed(read)}."] if read else []


def follow_moves(db: Database, before: Located, after: Located) -> tuple[dict[str, str], list[str]]:
    """Rename the labels of renamed class folders, and change those of files that were dragged.

    Returns the renamed classes, and notes.
    """
    renamed, dragged = _moves(before, after)
    notes = []
    if followed := sorted(renamed.keys() & corrections.labels(db)):
        pairs = [f"'{name}' is now '{renamed[name]}'" for name in followed]
        notes.append(f"Your labels followed their folder: {listed(pairs)}.")
    _carry_over(db, renamed)
    relabelled = {}
    for one in corrections.every(db):
        path, name = dragged.get(one.hash, ("", None))
        if name and one.of_photo and name != one.label:
            corrections.relabel(db, {one.id: name})
            relabelled[path] = f"{path} ({one.label}, now {name})"
    if relabelled:
        notes.append(
            f"{counted(len(relabelled), 'file')} that you had labelled moved to another class "
            f"folder, and took its label: {listed(list(relabelled.values()), 5)}."
        )
    return renamed, notes


def _moves(before: Located, after: Located) -> tuple[dict[str, str], dict[bytes, tuple[str, str]]]:
    """The classes that were renamed, and the files that parted from their folders."""
    was, now = ({(path, content): name for path, content, name in side} for side in (before, after))
    left = {content for _, content in was.keys() - now.keys() if content}
    arrived = {
        content: (path, now[path, content]) for path, content in sorted(now.keys() - was.keys())
    }
    in_place = [key for key in now if key in was or key[1] not in left]
    occupied, known = {os.path.dirname(path) for path, _ in in_place}, set(was.values())
    # What each class has become: through the files that stayed or are new, and those that moved.
    targets: dict[str | None, set[str | None]] = {}
    for key in in_place:
        targets.setdefault(was.get(key, now[key]), set()).add(now[key])
    sources = Counter(new for every in targets.values() for new in every)
    for name, every in targets.items():
        # One `--label` for several classes must not merge people's labels for good.
        if any(sources[new] > 1 and not f"{name}".endswith(f"/{new}") for new in every):
            every.add(name)
    folders: dict[tuple[str, str | None], list[bytes]] = {}
    for path, content in was.keys() - now.keys():
        folders.setdefault((os.path.dirname(path), was[path, content]), []).append(content)
    dragged: dict[bytes, tuple[str, str]] = {}
    for (folder, name), contents in folders.items():
        moved = {
            content: arrived[content] for content in contents if content and content in arrived
        }
        counts = Counter(new for _, new in moved.values())
        usual, count = counts.most_common(1)[0] if counts else (name, 0)
        # A folder moved as a whole if it is left empty, and was not split into new classes.
        is_whole = folder not in occupied and 2 * count > len(set(contents))
        is_whole &= (count > 1 or usual not in known - {name}) and len(set(counts) - known) <= 1
        targets.setdefault(name, set()).add(usual if is_whole else name)
        dragged |= {
            content: (path, new)
            for content, (path, new) in moved.items()
            if new and new != name and not (is_whole and new == usual)
        }
    pairs = ((name, new) for name, (new, *others) in targets.items() if not others)
    return {name: new for name, new in pairs if name and new and new != name}, dragged
