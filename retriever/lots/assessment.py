"""From a lot's record to its shares, its result, and the objects to check next."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from retriever.arrays import Array
from retriever.classify.interface import lead, runner_up
from retriever.lots.decisions import NO_GOODS, UNCHECKED
from retriever.lots.limits import NOT_GOODS, LotLimit
from retriever.lots.record import LotObject, LotRecord
from retriever.lots.settling import Limit, Settlement, checked_at_random, settle, suspicion
from retriever.lots.shares import Shares
from retriever.lots.summary import LimitResult, Outcome, Share, Summary
from retriever.results import Verdict
from retriever.spelling import is_slip, spelling_key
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
        lot, shares = self.record, self._shares(np.arange(len(self.decided)))
        standings = iter(self.settlement.limits)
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
            self._summary(None, shares, lot.objects),
            result=result,
            why=why,
            limits=limits,
            at_random=int(self.at_random.sum()),
            to_check=len(self.to_check),
            not_graded=len(lot.not_graded),
            **{key: getattr(lot, key) for key in ("name", "supplier", "date", "id")},
            checker=lot.checkers,
        )

    def of_photo(self, name: str, path: str) -> Summary:
        rows = [row for row, one in enumerate(self.record.objects) if one.path == path]
        objects = [self.record.objects[row] for row in rows]
        return replace(
            self._summary(name, self._shares(np.array(rows, int)), objects), name=self.record.name
        )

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
        return [n for n, name in enumerate(self.names) if is_chosen(name) and not _is_dirt(name)]

    def _to_settle(self, limit: LotLimit) -> Limit:
        forecast, classes = self.record.forecast, self._numbers(limit.covers)
        ranks = suspicion(forecast.scores.astype(float), classes)
        # An unknown object is the likeliest not to be the usual. A coin is worth no look.
        usual = np.bincount(forecast.scores.argmax(axis=1), minlength=1).argmax()
        ranks += BEYOND_SCORES * forecast.is_unknown * (usual not in classes)
        ranks -= (
            2
            * BEYOND_SCORES
            * np.array([not one._replace(decision=None).is_goods for one in self.record.objects])
        )
        return Limit(classes, limit.share, ranks)

    def _size_result(self, limit: LotLimit) -> LimitResult:
        """Every object is measured, so only those that could not be leave any doubt."""
        goods = [one for one in self.record.objects if one.is_goods]
        beyond = [limit.is_beyond(one.size) for one in goods if one.size and not one.flaw]
        found, allowed = sum(beyond), math.floor(limit.share * len(goods) + 1e-9)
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
        dirt = shares.of([n for n, name in enumerate(self.names) if _is_dirt(name)])
        parts = zip(vars(found).values(), vars(dirt).values(), strict=True)
        return _rounded(*(min(1, part / max(1 - none, 1e-9)) for part, none in parts))

    def _summary(self, photo: str | None, shares: Shares, objects: Sequence[LotObject]) -> Summary:
        goods = [one for one in objects if one.is_goods]
        by_class: dict[str | None, list[LotObject]] = {}
        others = {}
        if len(self.record.forecast.classes) == 1:
            pairs = zip(self.record.objects, self._odd_ones.tolist(), strict=True)
            others = {one.key: self.names[max(guess, 1)] for one, guess in pairs}
        for one in goods:
            guess = others.get(one.key) if one.verdict == "unknown" else one.label
            by_class.setdefault(one.decision or guess, []).append(one)
        rows = [
            _share("class", name, by_class.get(name, []), self._estimate(shares, name.__eq__))
            for name in dict.fromkeys(self.names)
            if not _is_dirt(name)
        ]
        rows.sort(key=lambda row: (-row.share, row.name))
        for verdict in ("accept", "review", "unknown", "normal"):
            part = [one for one in goods if _verdict(one) == verdict]
            if part or verdict != "normal":
                rows.append(
                    _share(
                        "verdict", verdict, part, _rounded(*[len(part) / max(len(goods), 1)] * 3)
                    )
                )
        sizes = {
            measure: dict(
                zip(
                    PERCENTILES,
                    np.percentile(values, [*PERCENTILES.values()]).round(2).tolist(),
                    strict=True,
                )
            )
            for measure in MEASURES
            if (values := measured(goods, measure))
        }
        return Summary(photo, len(goods), rows, sizes, sum(bool(one.decision) for one in goods))


def measured(objects: Sequence[LotObject], measure: str) -> list[float]:
    return [
        getattr(one.size, measure) for one in objects if one.size and one.is_goods and not one.flaw
    ]


def _is_dirt(name: str) -> bool:
    return spelling_key(name) == NOT_GOODS


def _verdict(one: LotObject) -> Verdict:
    return "accept" if one.decision else one.verdict


def _rounded(*values: float) -> tuple[float, float, float]:
    share, low, high = (round(value, 4) for value in values)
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
    accepted, checked = (
        sum(_verdict(one) == "accept" for one in part),
        sum(bool(one.decision) for one in part),
    )
    return Share(kind, name, len(part), *estimate, accepted, length, width, area, checked)
