"""What the index knows for a grader besides its references' points and labels."""

import numpy as np

from retriever.classify.evidence import Checks
from retriever.classify.interface import lead, runner_up
from retriever.grading.grader import Evidence
from retriever.grading.sample import SAMPLE_SIZE, Sample
from retriever.lots.assessment import Assessment
from retriever.store import lots
from retriever.store.changes import photo_group
from retriever.store.database import Database, id_list
from retriever.store.records import State


def evidence_for(db: Database, state: State, sample: Sample) -> Evidence:
    rows = db.execute(
        "SELECT ground, conditions FROM json_each(?) wanted "
        "CROSS JOIN pictures p ON p.id = wanted.value",
        id_list(sample.pictures),
    ).fetchall()
    grounds = np.array([list(ground) if ground else [np.nan] * 3 for ground, _ in rows], np.float32)
    measured = [np.frombuffer(conditions, "<f4") for _, conditions in rows if conditions]
    return Evidence(grounds, np.array(measured) if measured else None, _checks(db, state, sample))


def _checks(db: Database, state: State, sample: Sample) -> dict[str, Checks]:
    """The random checks of past lots. The newest count, up to a sample's worth."""
    number = {name: n for n, name in enumerate(sample.classes)}
    rows = {(one.grouping, one.number): row for row, one in enumerate(sample.references)}
    rows |= {one.order: row for row, one in enumerate(sample.references) if not one.grouping}
    found: dict[str, dict[tuple[str, int], tuple[int, int, int, float, int, int]]] = {}
    for lot in (lots.load(db, begun) for begun in lots.begun(db)):
        said = lot.forecast
        if not said.calibration or said.made_with != state.model_key:
            continue
        best, second, leads = said.scores.argmax(axis=1), runner_up(said.scores), lead(said.scores)
        for n in np.flatnonzero(Assessment(lot).at_random & (said.is_new > said.is_unknown)):
            one = lot.objects[n]
            names = one.decision, said.classes[best[n]], said.classes[second[n]]
            if all(name in number for name in names):
                truth, predicted, other = (number[str(name)] for name in names)
                group = photo_group(bytes.fromhex(one.content))
                row = rows.get((group, one.number), rows.get((one.path, one.number), -1))
                check = truth, predicted, other, leads[n], int(group[:15], 16), row
                found.setdefault(said.method, {}).setdefault((one.content, one.number), check)
        if sum(map(len, found.values())) >= SAMPLE_SIZE:
            break
    return {
        method: Checks(*map(np.array, zip(*some.values(), strict=True)))
        for method, some in found.items()
    }
