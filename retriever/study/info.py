"""What an index holds."""

from retriever.classify.model import ClassModel
from retriever.defects.finder import Finder
from retriever.results import Info
from retriever.search.lists import list_count
from retriever.search.metric import Metric
from retriever.store import corrections, documents, files, references, vectors
from retriever.store.database import FORMAT, Database, Store
from retriever.store.records import Settings, State


def pending(db: Database) -> int:
    """How many files an unfinished run has left, also of those that it describes again."""
    state, settings = documents.find(db, State), documents.find(db, Settings)
    if state and settings and not state.is_made_with(settings.definitions, settings.framing):
        done = 0
        if state.is_made_with(state.definitions, settings.framing):
            new = set(settings.definitions) - set(state.definitions)
            done = min((len(vectors.described(db, one)) for one in new), default=0)
        return max(state.images - done, files.pending(db), 1)
    return files.pending(db)


def info(store: Store) -> Info:
    store.check()
    with store.reading() as db:
        documents.verify(db)
        state, model = documents.find(db, State), documents.find(db, ClassModel)
        made_with = state or documents.find(db, Settings) or Settings()
        metric = documents.find(db, Metric) or Metric()
        finder = documents.find(db, Finder)
        skipped, unsupported = files.troubles(db)
        return Info(
            path=str(store.path.absolute()),
            format=FORMAT,
            bytes=store.path.stat().st_size,
            images=state.images if state else 0,
            labels=references.label_counts(db),
            corrections=corrections.count(db),
            pending=pending(db),
            roots=files.root_paths(db),
            descriptors=[spec.spelled for spec in made_with.descriptors],
            each_object=made_with.framing.each_object,
            mm_per_pixel=made_with.framing.mm_per_pixel,
            coin_mm=made_with.framing.coin_mm,
            search="compressed" if state and list_count(state.fitted) > 1 else "exact",
            metric="learned" if metric.is_learned else "plain",
            metric_gain=round(state.metric_gain, 4) if state else 0.0,
            classifier=model.method if model else None,
            support=model.support() if model else None,
            skipped=skipped,
            unsupported=unsupported,
            good=finder.good if finder else None,
            scenes=made_with.framing.is_scene,
        )
