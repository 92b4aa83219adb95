"""Apply `--labels` and `--label` to the folders that were named, and read every sheet afresh."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from retriever.labelling.folders import MODES
from retriever.labelling.label_list import match_sheet
from retriever.store import files
from retriever.store.database import Store
from retriever.store.records import Labelling, Root
from retriever.syncing.survey import Survey


def with_choice(
    old: Labelling, parts: list[str], labels: str | None, label: str | None
) -> Labelling:
    """A choice for a part of a root replaces the earlier ones within that part."""

    def outside(rules: dict[str, Any]) -> dict[str, Any]:
        return {path: rule for path, rule in rules.items() if not path.startswith(tuple(parts))}

    new = old
    if labels in MODES:
        modes = outside(old.modes) | dict.fromkeys(parts, labels)
        new = Labelling(modes, outside(old.named), outside(old.sheets), outside(old.rows))
    elif labels:
        new = replace(
            old, sheets=outside(old.sheets) | dict.fromkeys(parts, os.path.abspath(labels))
        )
    if label:
        own = {path: mode for path, mode in new.modes.items() if path in parts}
        named = outside(new.named) | dict.fromkeys(parts, label)
        new = replace(new, modes=own | outside(new.modes), named=named)
    return new


def read_sheets(store: Store, surveys: list[Survey], others: list[Root]) -> None:
    """Match each sheet to all the folders that use it, scanned or not, so a row means one file."""
    users: dict[str, list[tuple[Survey, str]]] = {}
    for survey in surveys:
        for prefix, sheet in survey.labelling.sheets.items():
            users.setdefault(sheet, []).append((survey, prefix))
    for sheet, parts in users.items():
        notes = parts[0][0].notes
        if not os.path.exists(sheet):
            notes.append(f"{sheet} is gone. The labels last read from it still hold.")
            continue
        folders: dict[str, Iterable[str]] = {}
        before: dict[str, tuple[str, str]] = {}
        for root in others:
            for prefix in (part for part, used in root.labelling.sheets.items() if used == sheet):
                with store.reading() as db:
                    paths = files.under(db, root.id)
                folders[str(Path(root.path, prefix))] = _under(paths, prefix, root.labelling)
        for survey, prefix in parts:
            folder, rows = str(Path(survey.path, prefix)), survey.labelling.rows
            folders[folder] = _under(survey.scan.files, prefix, survey.labelling)
            before |= {
                rows[prefix + path][2]: (folder, path)
                for path in folders[folder]
                if prefix + path in rows
            }
        matched, problems = match_sheet(Path(sheet), folders, before)
        notes += problems
        for survey, prefix in parts:
            old = survey.labelling
            rows = {path: row for path, row in old.rows.items() if _owner(path, old) != prefix}
            rows |= {
                prefix + path: row for path, row in matched[str(Path(survey.path, prefix))].items()
            }
            survey.labelling = replace(old, rows=rows)


def _owner(path: str, labelling: Labelling) -> str | None:
    return max((part for part in labelling.sheets if path.startswith(part)), key=len, default=None)


def _under(paths: Iterable[str], prefix: str, labelling: Labelling) -> list[str]:
    return [path.removeprefix(prefix) for path in paths if _owner(path, labelling) == prefix]
