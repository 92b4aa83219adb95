"""What a person meant by a row of a lot's sheet, after Excel has had its way with it."""

import logging
import re

from retriever.labelling.row_id import NO_CONTENT, RowId, mark_of, seal_of
from retriever.lots.limits import NOT_GOODS
from retriever.sheets.reading import Row
from retriever.spelling import Spelling

log = logging.getLogger("retriever")

# Also as Excel writes a ticked box in the commonest languages.
YES = {
    *("x", "yes", "y", "ok", "1", "true", "confirmed", "correct", "✓", "✔", "☑", "✅"),
    *("ja", "wahr", "waar", "oui", "vrai", "si", "sí", "sì", "verdadero", "vero", "sim"),
    *("verdadeiro", "tak", "prawda"),
}
NO = {"", "no", "n", "0", "false"}
MARKS = {mark for mark in YES | NO if not mark.isdigit()} | {"-", "wrong", "right"}
WRITTEN_BY_GRADE = ("id", "predicted", "verdict", "confidence", "reason", "match_1")
# What Excel makes of a class: a date such as 02-Jan, or question marks for letters that it lacks.
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mär|mrz|mai|okt|dez)"
_GARBLED = re.compile(
    rf".*[?\ufffd].*|\d\d?[-. ]+{_MONTH}|{_MONTH}[- ]\d\d|\d+[-/.]\d+[-/.]\d+( [\d:]+)?",
    re.IGNORECASE,
)


class Unclear(Exception):
    """A row may or may not give a label."""


class Answers:
    """The label that each row of a sheet gives, if any."""

    def __init__(self, rows: list[Row], spelling: Spelling) -> None:
        self._spelling = spelling
        self._by_mark = {mark_of(name): name for name in spelling.classes}
        self._rewritten = {
            row["predicted"]: self._by_mark[known.proposal]
            for row in rows
            if (known := RowId.of(row)) and known.proposal in self._by_mark
            if _is_garbled(row["predicted"]) or row["predicted"].lower() in YES | NO
            if row["predicted"] and row["predicted"] not in spelling.classes
        }

    def __call__(self, row: Row) -> str | None:
        known, text = RowId.of(row), row["label"]
        if known and known.photo == NO_CONTENT:
            if text:
                log.warning("%s was not graded, so it takes no label.", row["file"])
            return None
        label = self.class_of(text)
        was_blank = bool(known and known.proposal == mark_of(""))
        if was_blank:
            is_guess = False
        elif known:
            is_guess = text == row["predicted"] or known.proposal in (
                mark_of(text),
                mark_of(label),
            )
        else:
            is_guess = label == self.class_of(row["predicted"])
        is_changed = bool(text) and not is_guess
        if known and not text and not was_blank:
            raise Unclear("it has no label")
        if not (self._is_confirmed(row, label, is_changed) or is_changed):
            if known and row["predicted"] and self._is_predicted_changed(row, known):
                raise Unclear("'predicted' was changed; the right class belongs under 'label'")
            return None
        if not label.strip("/"):
            raise Unclear("it is confirmed, but has no label; put its class under 'label'")
        if not known and self._is_graded(row):
            raise Unclear("its 'id' is gone, so the photo cannot be told from another of its name")
        if label not in self._spelling.classes and _is_garbled(label):
            raise Unclear(f"'{text}' is no class, or Excel has changed it; use an .xlsx sheet")
        if known and label not in self._spelling.classes and text.lower() in MARKS:
            raise Unclear(f"'{text}' is no class; a yes belongs under 'confirmed'")
        if known and not is_changed and label not in {*self._spelling.classes, NOT_GOODS}:
            raise Unclear(f"the index no longer has a class '{text}'")
        return self._spelling.learn(label)

    def _is_predicted_changed(self, row: Row, known: RowId) -> bool:
        """Where no label was proposed, only the seal tells what was predicted."""
        if row["label"]:
            return self.class_of(row["predicted"]) != self.class_of(row["label"])
        return known.seal != seal_of(row.cells) and any(
            known.seal == seal_of({**row.cells, "predicted": name})
            for name in self._spelling.classes
        )

    def _is_graded(self, row: Row) -> bool:
        """Whether `grade` wrote the row, so that its label may be a mere guess."""
        is_cut_off = "confirmed" in row.cells and "id" not in row.cells
        return is_cut_off or any(row[heading] for heading in WRITTEN_BY_GRADE)

    def class_of(self, text: str) -> str:
        return self._rewritten.get(text) or self._spelling(text)

    def _is_confirmed(self, row: Row, label: str, is_changed: bool) -> bool:
        text = row["confirmed"]
        named = self.class_of(text)
        if named in self._spelling.classes and named != label:
            raise Unclear(f"'{text}' under 'confirmed' is a class; it belongs under 'label'")
        if text.lower().rstrip("\ufe0f") in YES or (text and named == label):
            return True
        if text.lower() in NO:
            return False
        raise Unclear(f"'{text}' under 'confirmed' is no plain yes; put 'yes', or leave it empty")


def _is_garbled(text: str) -> bool:
    return bool(_GARBLED.fullmatch(text))
