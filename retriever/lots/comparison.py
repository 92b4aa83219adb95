"""Lots side by side, by supplier or by week."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from retriever.errors import UsageError
from retriever.lots.limits import LotLimit
from retriever.lots.summary import Summary
from retriever.text import counted, is_known, listed

NO_SUPPLIER = "(no supplier)"


@dataclass(frozen=True)
class Group:
    """Some lots together. Shares are of all their objects; `low` and `high` are the lots' means."""

    name: str
    lots: int
    objects: int
    passed: int
    failed: int
    share: float
    low: float
    high: float


@dataclass(frozen=True)
class Comparison:
    """The share of one class in each lot, or with `is_not` of all others."""

    lots: Sequence[Summary]
    name: str
    is_not: bool

    @staticmethod
    def of(lots: Sequence[Summary], what: str | None = None) -> "Comparison":
        """By default, of all that is not the commonest class."""
        totals: Counter[str] = Counter()
        for lot in lots:
            for one in lot.classes:
                totals[one.name] += round(one.share * lot.objects) * is_known(one.low, one.high)
        if not what:
            return Comparison(lots, max(totals, key=totals.__getitem__, default=""), True)
        limit = LotLimit.parse(f"{what}=0", list(totals))
        if len(limit.classes) != 1:
            raise UsageError(f"--share takes one class, or 'not CLASS'; '{what}' is not that.")
        return Comparison(lots, limit.classes[0], limit.is_not)

    @property
    def what(self) -> str:
        return "not " * self.is_not + self.name

    def estimate(self, lot: Summary) -> tuple[float, float, float] | None:
        """The share and its interval. None if the lot was graded without that class."""
        if not (one := next((one for one in lot.classes if one.name == self.name), None)):
            return None
        if self.is_not:
            return 1 - one.share, 1 - one.high, 1 - one.low
        return one.share, one.low, one.high

    @property
    def compared(self) -> list[Summary]:
        return [lot for lot in self.lots if self._is_known(lot)]

    @property
    def left_out(self) -> str:
        """A sentence on the lots whose share is not known yet, if there are any."""
        names = [lot.name or "" for lot in self.lots if self._is_known(lot) is False]
        said = f"Left out {counted(len(names), 'lot')} whose share is not known yet"
        return f"{said}: {listed(names, 5)}." if names else ""

    def _is_known(self, lot: Summary) -> bool | None:
        found = self.estimate(lot)
        return is_known(*found[1:]) if found and lot.objects else None

    def by(self, key: str) -> list[Group]:
        """`key` is `supplier` or `week`."""
        if key not in ("supplier", "week"):
            raise UsageError(f"--compare takes supplier or week, not '{key}'.")
        groups: dict[str, list[Summary]] = {}
        for lot in self.compared:
            week = f"{date.fromisoformat(lot.date or ''):%G-W%V}"
            name = week if key == "week" else lot.supplier or NO_SUPPLIER
            groups.setdefault(name, []).append(lot)
        return [self._group(name, lots) for name, lots in sorted(groups.items())]

    def _group(self, name: str, lots: list[Summary]) -> Group:
        objects, results = sum(lot.objects for lot in lots), Counter(lot.result for lot in lots)
        parts = ([lot.objects * share for share in self.estimate(lot) or ()] for lot in lots)
        shares = (round(sum(column) / objects, 4) for column in zip(*parts, strict=True))
        return Group(name, len(lots), objects, results["pass"], results["fail"], *shares)
