"""From a lot's record to its shares, its result, and the objects to check next."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from retriever.arrays import Array
from retriever.classify.interface import lead, runner_up
from retriever.lots.decisions import NO_GOODS, UNCHECKED
from retriever.lots.limits import LotLimit, is_not_goods
from retriever.lots.record import LotObject, LotRecord
from retriever.lots.settling import (
    Limit,
    Settlement,
    checked_at_random,
    most_allowed,
    settle,
    suspicion,
)
from retriever.lots.shares import Shares
from retriever.lots.summary import LimitResult, Outcome, Share, Summary
from retriever.results import NO_GOODS_FLAWS, Verdict
from retriever.spelling import is_slip
from retriever.text import counted, is_under

MEASURES = ("length_mm", "width_mm", "area_mm2")
PERCENTILES = {"min": 0, "p5": 5, "p25": 25, "median": 50, "p75": 75, "p95": 95, "max": 100}
# Lifts an object above, or sinks it below, every gap between two classes' scores.
BEYOND_SCORES = 1e6


class Assessment:
    """A lot as it stands. Its classes are the forecast's, and then those that it did not know."""

    def __init__(self, lot: LotRecord) -> None:
        self.record, forecast = lot, lot.forecast
        later = {one.decision or one.label for one in lot.objects if one.is_goods}
        known = [*forecast.classes, *filter(None, later)]
        limited = (name for limit in lot.limits for name in limit.classes)
        later |= {name for name in limited if not any(is_under(one, name) for one in known)}
        self.names = [*forecast.classes, *sorted(filter(None, later - {*forecast.classes}))]
        if len(self.names) == 1:  # Or all would be certain to be of the one class.
            self.names.append(f"not {self.names[0]}")
        number = {name: n for n, name in enumerate(self.names)}
        self.decided = np.array(
            [
                number.get(one.decision or "", UNCHECKED) if one.is_goods else NO_GOODS
                for one in lot.objects
            ],
            int,
        )
        self.at_random = checked_at_random(forecast.order, self.decided)

    @cached_property
    def settlement(self) -> Settlement:
        """Of the limits on classes."""
        limits = [self._to_settle(limit) for limit in self.record.limits if not limit.measure]
        return settle(limits, self.record.forecast.order, self.decided)

    @property
    def to_check(self) -> list[LotObject]:
        """For the limits, the most suspect first; with none, all that the model is unsure of."""
        if self.record.limits:
            is_lost = any(
                self._size_result(one).result == "fail" for one in self.record.limits if one.measure
            )
            return [] if is_lost else [self.record.objects[row] for row in self.settlement.to_check]
        return [
            one
            for one in self.record.objects
            if one.is_goods and _verdict(one) in ("review", "unknown")
        ]

    @cached_property
    def summary(self) -> Summary:
        lot, rows = self.record, np.arange(len(self.decided))
        shares, standings = self._shares(rows), iter(self.settlement.limits)
        limits = []
        for one in lot.limits:
            if one.measure:
                limits.append(self._size_result(one))
            else:
                now, estimate = next(standings), self._estimate(shares, one.covers)
                limits.append(
                    LimitResult(str(one), one.share, now.result, now.found, now.allowed, *estimate)
                )
        result, why = self._result(limits) if limits else (None, None)
        return replace(
            self._summary(None, rows, shares),
            result=result,
            why=why,
            limits=limits,
            at_random=int(self.at_random.sum()),
            to_check=len(self.to_check),
            not_graded=len(lot.not_graded),
            name=lot.name,
            supplier=lot.supplier,
            checker=lot.checkers,
            date=lot.date,
            id=lot.id,
        )

    def of_photo(self, name: str, path: str) -> Summary:
        rows = np.array(self._rows_by_path.get(path, []), int)
        return replace(self._summary(name, rows, self._shares(rows)), name=self.record.name)

    @cached_property
    def _rows_by_path(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for row, one in enumerate(self.record.objects):
            found.setdefault(one.path, []).append(row)
        return found

    def _result(self, limits: list[LimitResult]) -> tuple[Outcome, str | None]:
        if why := self._doubt():
            return "undecided", why
        if any(one.result == "fail" for one in limits):
            return "fail", None
        if count := len(self.settlement.to_check):
            return "undecided", f"{counted(count, 'object')} to check next"
        if any(one.result == "undecided" for one in limits):
            return "undecided", "some objects touch or are cut off, and could not be measured"
        if count := len(self.record.not_graded):
            return "undecided", f"{counted(count, 'photo')} could not be graded; retake or remove"
        if not (self.decided != NO_GOODS).any():
            return "undecided", "the lot has no goods"
        return "pass", None

    def _doubt(self) -> str | None:
        """What makes any result unsafe, whatever was counted."""
        lot, known = self.record, self.record.forecast.classes
        if 2 * sum(one.flaw == "tray" for one in lot.objects) > len(lot.objects):
            return "whole trays were taken for single objects; grade with --each-object"
        answers = {one.decision for one in lot.objects if one.decision and one.is_goods}
        for new in sorted(answers - {*known}):
            for meant in (name for name in known if is_slip(new, name)):
                if any(one.covers(new) != one.covers(meant) for one in lot.limits):
                    return f"'{new}' may be a slip for '{meant}'; mend it with 'label --rename'"
        return None

    def _numbers(self, is_chosen: Callable[[str], bool]) -> list[int]:
        return [
            n for n, name in enumerate(self.names) if is_chosen(name) and not is_not_goods(name)
        ]

    def _to_settle(self, limit: LotLimit) -> Limit:
        forecast, classes = self.record.forecast, self._numbers(limit.covers)
        ranks = suspicion(forecast.scores.astype(float), classes)
        # An unknown object is the likeliest not to be the usual. A coin is worth no look.
        usual = np.bincount(forecast.scores.argmax(axis=1), minlength=1).argmax()
        ranks += BEYOND_SCORES * forecast.is_unknown * (usual not in classes)
        is_coin = np.array([one.flaw in NO_GOODS_FLAWS for one in self.record.objects])
        ranks -= 2 * BEYOND_SCORES * is_coin
        return Limit(classes, limit.share, ranks)

    def _size_result(self, limit: LotLimit) -> LimitResult:
        """Every object is measured, so only those that could not be leave any doubt."""
        goods = [one for one in self.record.objects if one.is_goods]
        beyond = [limit.is_beyond(one.size) for one in goods if one.size and not one.flaw]
        found, allowed = sum(beyond), most_allowed(limit.share, len(goods))
        most, total = found + len(goods) - len(beyond), max(len(goods), 1)
        result: Outcome = "fail" if found > allowed else "pass" if most <= allowed else "undecided"
        shares = _rounded(found / max(len(beyond), 1), found / total, most / total)
        return LimitResult(str(limit), limit.share, result, found, allowed, *shares)

    def _shares(self, rows: Array) -> Shares:
        forecast = self.record.forecast
        model = forecast.calibration, forecast.method, len(self.names)
        known = forecast.is_unknown[rows] > 0, self.decided[rows], self.at_random[rows]

        def by(scores: Array, pooled: Shares | None = None) -> Shares:
            best = scores.argmax(axis=1) if len(forecast.classes) > 1 else self._odd_ones[rows]
            return Shares(*model, best, runner_up(scores), lead(scores), *known, pooled)

        pooled = None if forecast.pooled is None else by(forecast.pooled[rows])
        return by(forecast.scores[rows], pooled)

    @cached_property
    def _odd_ones(self) -> Array:
        """With one class, unknown objects are dealt out like the defects that people have found."""
        guesses = (self.record.forecast.is_unknown > 0).astype(int)
        found = np.sort(self.decided[self.decided > 0])
        open_ones = np.flatnonzero((guesses > 0) & (self.decided == UNCHECKED))
        if len(found):
            places = (np.arange(len(open_ones)) + 0.5) / max(len(open_ones), 1)
            guesses[open_ones] = found[(places * len(found)).astype(int)]
        return guesses

    def _estimate(
        self, shares: Shares, is_chosen: Callable[[str], bool]
    ) -> tuple[float, float, float]:
        """As a share of the goods, where the model has learned what is none."""
        found = shares.of(self._numbers(is_chosen))
        dirt = shares.of([n for n, name in enumerate(self.names) if is_not_goods(name)])
        parts = zip(vars(found).values(), vars(dirt).values(), strict=True)
        return _rounded(*(min(1, part / max(1 - none, 1e-9)) for part, none in parts))

    def _counted_as(self, row: int) -> str | None:
        """An unknown object counts for no class, unless there is only one."""
        one = self.record.objects[row]
        if one.decision or one.verdict != "unknown":
            return one.decision or one.label
        is_one_class = len(self.record.forecast.classes) == 1
        return self.names[max(self._odd_ones[row], 1)] if is_one_class else None

    def _summary(self, photo: str | None, rows: Array, shares: Shares) -> Summary:
        goods: list[LotObject] = []
        by_class: dict[str | None, list[LotObject]] = {}
        for row in rows[self.decided[rows] != NO_GOODS].tolist():
            goods.append(self.record.objects[row])
            by_class.setdefault(self._counted_as(row), []).append(goods[-1])
        found = [
            _share("class", name, by_class.get(name, []), self._estimate(shares, name.__eq__))
            for name in dict.fromkeys(self.names)
            if not is_not_goods(name)
        ]
        found.sort(key=lambda one: (-one.share, one.name))
        for verdict in get_args(Verdict):
            part = [one for one in goods if _verdict(one) == verdict]
            if part or verdict != "normal":
                exact = len(part) / max(len(goods), 1)
                found.append(_share("verdict", verdict, part, _rounded(exact, exact, exact)))
        sizes = {key: _percentiles(values) for key in MEASURES if (values := measured(goods, key))}
        return Summary(photo, len(goods), found, sizes, sum(bool(one.decision) for one in goods))


def measured(objects: Sequence[LotObject], measure: str) -> list[float]:
    return [
        getattr(one.size, measure) for one in objects if one.size and one.is_goods and not one.flaw
    ]


def _percentiles(values: list[float]) -> dict[str, float]:
    found = np.percentile(values, [*PERCENTILES.values()]).round(2).tolist()
    return dict(zip(PERCENTILES, found, strict=True))


def _verdict(one: LotObject) -> Verdict:
    return "accept" if one.decision else one.verdict


def _rounded(*values: float) -> tuple[float, float, float]:
    share, low, high = (round(float(value), 4) for value in values)
    return share, low, high


def _share(
    kind: Literal["class", "verdict"],
    name: str,
    part: list[LotObject],
    estimate: tuple[float, float, float],
) -> Share:
    length, width, area = (
        round(float(np.mean(values)), 2) if (values := measured(part, key)) else None
        for key in MEASURES
    )
    accepted = sum(_verdict(one) == "accept" for one in part)
    checked = sum(bool(one.decision) for one in part)
    return Share(kind, name, len(part), *estimate, accepted, length, width, area, checked)
