"""`Index`: the Python API, which the command line and the review page use too.

What a query does not need is imported where it is used, since imports are most of a query's time.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Self

from retriever.answering.finding import find
from retriever.answering.lot_request import LotQuery
from retriever.answering.query import given_labels
from retriever.answering.request import ImageLike, Query
from retriever.answering.search_request import Search
from retriever.answering.snapshot import Reader
from retriever.arrays import Array
from retriever.errors import ImageError, RetrieverError, StoreError
from retriever.imaging.decode import read_file
from retriever.imaging.framing import Framing
from retriever.progress import Progress, quietly
from retriever.results import IndexRun, Info, Match, Result, Skipped
from retriever.signatures import taking
from retriever.store import classes, corrections, files, references, thumbnails, unlearned, vectors
from retriever.store.database import Store
from retriever.store.records import Edit
from retriever.study.info import pending

if TYPE_CHECKING:
    from retriever.answering.lot import Lot
    from retriever.indexing.writer import Writer
    from retriever.lots.assessment import Assessment
    from retriever.lots.record import LotObject, LotRecord
    from retriever.lots.summary import Summary
    from retriever.study.duplicates import Duplicates
    from retriever.study.evaluate import Evaluation
    from retriever.study.explain import Explanation
    from retriever.study.export import Export
    from retriever.study.moving import Moved
    from retriever.study.overview import Overview
    from retriever.study.splitter import Splitter

DEFAULT_PATH = "index/retriever.db"
PathName = str | os.PathLike[str]


@dataclass(frozen=True)
class Labelled:
    """What a call to label saved. Pass it to `Index.undo` to take that back."""

    count: int
    new_classes: list[str]
    skipped: list[Skipped]
    run: IndexRun | None
    undo: Edit = field(repr=False)


class Index:
    """An index file. Nothing is opened until it is used, and only `add` creates the file.

    Args:
        path: by default `RETRIEVER_DB`, or else `index/retriever.db`.
        plugins: loose descriptor files that the index may load, besides `RETRIEVER_PLUGINS`.
        progress: called with a stage's name, the count done and the total.

    >>> with Index("nuts.db") as index:
    ...     run = index.add("samples/reference/raw", preset="classic")
    ...     [result] = index.query("samples/queries/raw-broken.jpg", top=3)
    >>> run.images, result.label, len(result.matches)
    (60, 'broken', 3)
    """

    def __init__(
        self,
        path: PathName | None = None,
        plugins: Iterable[PathName] = (),
        progress: Progress = quietly,
    ) -> None:
        path = path or os.environ.get("RETRIEVER_DB") or DEFAULT_PATH
        self.path = Path(os.path.expanduser(path)).absolute()
        allowed = [
            *plugins,
            *filter(None, os.environ.get("RETRIEVER_PLUGINS", "").split(os.pathsep)),
        ]
        self.plugins = [Path(os.path.expanduser(file)).absolute() for file in allowed]
        self.progress = progress

    @cached_property
    def _reader(self) -> Reader:
        return Reader(Store(self.path, follows=True), self.plugins)

    def close(self) -> None:
        if reader := vars(self).pop("_reader", None):
            reader.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @contextmanager
    def _writer(self, create: bool = False, is_checked: bool = False) -> Iterator[Writer]:
        """A connection of its own, so that other threads can go on querying."""
        from retriever.indexing.writer import Writer

        store = Store(self.path, create)
        try:
            with store.sole_writer():
                if not is_checked:
                    store.check()
                with store.reading() as db:
                    saved = unlearned.newest(db)
                try:
                    yield Writer(store, self.plugins, self.progress)
                except RetrieverError as error:
                    if create and not isinstance(error, StoreError):
                        self._discard_if_unused(store)
                    raise
                if saved:  # Every writer ends by publishing the labels that it found.
                    with store.writing() as db:
                        unlearned.clear(db, saved)
        finally:
            store.close()

    def _discard_if_unused(self, store: Store) -> None:
        with store.reading() as db:
            is_unused = vectors.is_unused(db)
        if is_unused:
            self.close()
            store.close()
            self.path.unlink()

    def add(
        self,
        *folders: PathName,
        preset: str | None = None,
        descriptors: PathName | Iterable[PathName] | None = None,
        labels: PathName | None = None,
        label: str | None = None,
        good: str | None = None,
        classifier: str | None = None,
        exclude: PathName | Iterable[PathName] | None = None,
        each_object: bool | None = None,
        mm_per_pixel: float | None = None,
        coin_mm: float | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> IndexRun:
        """Index these folders, or with none the known ones again. None keeps an earlier choice.

        Args:
            preset, descriptors: a preset's name; names with parameters, and `.py` files.
            labels: `path`, `parent`, `none`, or a sheet. `label` is one for all of the folders.
            good: the class against which defects are found; "" for none.
            classifier: `auto`, or a method's name.
            exclude: globs for the files and folders to pass over.
            each_object: take each object on a tray as an image.
            mm_per_pixel, coin_mm: the scale, or the diameter of a coin in each photo; 0 for none.
            workers, scheduler: how many processes, or a Dask scheduler's address.
        """
        from retriever.indexing.request import IndexOptions

        named = (
            _listed(folders),
            preset,
            _listed(descriptors),
            os.fspath(labels) if labels else None,
        )
        framing = each_object, mm_per_pixel, coin_mm
        options = IndexOptions(
            *named, label, classifier, _listed(exclude), *framing, workers, scheduler, good
        )
        self.plugins += options.loose_files
        with self._writer(create=bool(folders)) as writer:
            return writer.add(options)

    def remove(self, *paths: PathName) -> IndexRun:
        """Take images or folders out of the index. The files stay where they are."""
        from retriever.store import history

        with self._writer() as writer:
            run = writer.remove(_listed(paths))
        with self._reader.store.writing() as db:
            history.forget(db)  # It may hold copies of what was taken out.
        return run

    @taking(Search)
    def stream(self, query: Search) -> Iterator[Result | Skipped]:
        """Like `query`, as the answers come. An image that cannot be read gives a `Skipped`."""
        return find(self._reader, query, self.progress)

    @taking(Search)
    def query(self, query: Search) -> list[Result]:
        """A result for each image or object. Raises `ImageError` if one cannot be read."""
        results = []
        for one in find(self._reader, query, self.progress):
            if isinstance(one, Skipped):
                raise ImageError(str(one))
            results.append(one)
        return results

    @taking(LotQuery)
    def grade(self, query: LotQuery) -> Lot:
        """Grade the images as one lot, and store it. The same lot again goes on from there."""
        from retriever.answering import keeping

        return keeping.grade(self._reader, query, self.progress)

    def lots(self) -> list[Summary]:
        """Of the stored lots, the oldest first."""
        from retriever.answering import keeping

        return keeping.summaries(self._reader.store)

    def lot(self, name: str | int) -> Assessment:
        """A stored lot as it stands, by name or number: its `summary`, `to_check` and `record`."""
        from retriever.answering import keeping
        from retriever.lots.assessment import Assessment

        return Assessment(keeping.stored(self._reader.store, name))

    def remove_lot(self, name: str | int) -> LotRecord:
        """Forget a stored lot. The labels that people gave in it stay."""
        from retriever.store import lots

        with self._reader.store.writing() as db:
            lots.delete(db, (record := self.lot(name).record).id)
        return record

    def label(
        self,
        image: PathName | Result,
        name: str,
        *,
        object: int | None = None,
        refit: bool = True,
        each_object: bool | None = None,
        mm_per_pixel: float | None = None,
        coin_mm: float | None = None,
    ) -> Labelled:
        """Make an image, its object of that number, or a result's picture a reference for `name`.

        Without `refit` the label is saved at once, and reaches the vote with the next `refit` or
        `add`. The other options are those of `query`.
        """
        from retriever.labelling.photos import PhotoToLabel

        result, own = image if isinstance(image, Result) else None, self.framing
        framing = own.overridden(True if object else each_object, mm_per_pixel, coin_mm)
        if result and result.origin:
            framing = replace(result.origin.query.framing(own), each_object=result.each_object)
        path = image.file if isinstance(image, Result) else os.fspath(image)
        try:
            photo = PhotoToLabel(path, read_file(path), framing, own)
            if result and photo.hash.hex() != result.content:
                raise ImageError("has changed since it was graded")
            if result and result.origin and result.origin.query.crop and not result.box:
                raise ImageError("a cropped part cannot be labelled; save it as a file first")
            chosen = photo.chosen(object, result.box if result else None)
            edit = photo.labelled(self._reader.store, chosen, self._spelled(name))
        except ImageError as error:
            raise ImageError(f"{path}: {error}") from error
        return self._save(edit, [], refit)

    def _spelled(self, name: str) -> str:
        from retriever.labelling.photos import spelled

        with self._reader.store.reading() as db:
            return spelled(name, classes.spelling(db))

    def forget(self, image: PathName, *, object: int | None = None, refit: bool = True) -> Labelled:
        """Take back a person's label for an image, or for one object in it."""
        from retriever.labelling.photos import forgotten

        with self._reader.current() as snapshot:
            edit = forgotten(snapshot.db, os.fspath(image), object, snapshot.state.framing)
        return self._save(edit, [], refit)

    def rename(self, old: str, new: str) -> IndexRun:
        """Rename a class and those nested in it, or merge it into another. No file is touched."""
        with self._writer() as writer:
            return writer.rename(old, new)

    def label_from(self, sheet: PathName, *, refit: bool = True) -> Labelled:
        """Take the changed and confirmed rows of a sheet that `grade --output` wrote."""
        from retriever.labelling.lot_sheet import from_sheet

        return self._save(*from_sheet(self._reader.store, Path(sheet), self.framing), refit)

    def has_unsaved_labels(self, sheet: PathName) -> bool:
        """Whether a sheet has labels that the index lacks, or cannot be read to tell."""
        from retriever.labelling.lot_sheet import UNREADABLE, UNSAVED

        return self.sheet_changes(Path(sheet)) in (UNSAVED, UNREADABLE)

    def sheet_changes(self, sheet: Path) -> str | None:
        """In words, what a person has put in a sheet that the index lacks; None if nothing."""
        from retriever.labelling.lot_sheet import what_would_be_lost

        is_empty = not sheet.is_file() or not sheet.stat().st_size
        return None if is_empty else what_would_be_lost(self._reader.store, sheet)

    def label_cell(self, drawn: Overview, cell: int, name: str, *, refit: bool = True) -> Labelled:
        """Label every image in a cell of the map, as long as that map is still the index's."""
        with self._reader.current() as snapshot:
            if snapshot.state.generation != drawn.generation:
                raise RetrieverError("The map has changed since it was drawn. Look at it again.")
            ids = references.in_cell(snapshot.db, cell)
            labels = references.as_corrections(snapshot.db, ids, self._spelled(name))
            edit = Edit(added=corrections.as_bulk(snapshot.db, labels))
        return self._save(edit, [], refit)

    def undo(self, labelled: Labelled, *, refit: bool = True) -> Labelled:
        """Put back the labels that were there before."""
        with self._reader.store.reading() as db:
            spelling = classes.spelling(db, with_former=True)
        earlier = [replace(one, label=spelling(one.label)) for one in labelled.undo.added]
        return self._save(Edit(labelled.undo.removed, earlier), [], refit)

    def refit(self) -> IndexRun:
        """Bring saved labels into the vote."""
        with self._writer() as writer:
            return writer.refit()

    def _save(self, edit: Edit, skipped: list[Skipped], refit: bool) -> Labelled:
        from retriever.labelling import actions

        if refit:
            self._reader.store.check()
        new = sorted({one.label for one in edit.added} - set(self.classes))
        with self._reader.store.writing() as db:
            undo = actions.save(db, edit)
        count, run = len(edit.added or edit.removed), None
        try:
            if refit and count:
                with self._writer(is_checked=True) as writer:
                    run = writer.refit()
        except RetrieverError as error:
            saved = "The label is saved, and counts from the next 'retriever index' on."
            raise type(error)(f"{error} {saved}") from error
        return Labelled(count, new, skipped, run, undo)

    @property
    def framing(self) -> Framing:
        """Whether the index was built by object, and with what scale."""
        with self._reader.current() as snapshot:
            return snapshot.state.framing

    def given_label(self, result: Result) -> str | None:
        """The label that a person has given to this result's picture."""
        if not (origin := result.origin):
            return None
        with self._reader.store.reading() as db:
            return given_labels(db, origin.photo, bool(origin.query.crop))[origin.row]

    @property
    def classes(self) -> list[str]:
        with self._reader.current() as snapshot:
            return snapshot.classes

    @property
    def pending(self) -> int:
        """How many files an unfinished run has yet to publish."""
        with self._reader.store.reading() as db:
            return pending(db)

    @property
    def roots(self) -> list[str]:
        """The indexed folders."""
        with self._reader.store.reading() as db:
            return files.root_paths(db)

    @property
    def missing_roots(self) -> list[str]:
        """Indexed folders that are no longer there, and whose pictures did not come along."""
        with self._reader.store.reading() as db:
            missing = [root for root in self.roots if not os.path.isdir(root)]
            shown = thumbnails.shown_roots(db) if missing else set()
        return [root for root in missing if os.fsencode(root) not in shown]

    def info(self) -> Info:
        from retriever.study.info import info

        return info(self._reader.store)

    def nearest_by_class(self, result: Result, top: int = 4) -> dict[str, list[Match]]:
        """The nearest references of each of a result's likeliest classes."""
        from retriever.answering.revisit import nearest_by_class

        return nearest_by_class(self._reader, result, top)

    def look_alikes(self, results: Sequence[Result]) -> list[int]:
        """A group number for each result, by looks alone; group 0 is the largest."""
        from retriever.answering.revisit import look_alikes

        return look_alikes(self._reader, results)

    def thumbnail(self, of: Match | Result | LotObject, side: int = 192) -> Array | None:
        """RGB pixels of a reference or a queried object; None if its file is gone."""
        from retriever.answering import pixels
        from retriever.lots.record import LotObject

        white = self.framing.white
        if isinstance(of, Result):
            return pixels.of_file(of.file, of.box, side, white)
        if isinstance(of, LotObject):
            return pixels.of_lot_object(self._reader.store, of, side, white)
        if of.id:
            return pixels.of_reference(self._reader.store, of, side, white)
        return pixels.of_file(of.path, of.box, side, white)

    def heat_map(self, result: Result, side: int = 192) -> Array | None:
        """A result's `thumbnail`, with its odd places tinted and its spot boxed."""
        from retriever.answering.heat import with_heat

        rgb = self.thumbnail(result, side)
        return None if rgb is None else with_heat(rgb, result)

    def duplicates(
        self, near: bool = False, prefer: PathName | Iterable[PathName] | None = None
    ) -> list[Duplicates]:
        """Groups of copies; with `near`, bursts and other shots of one scene too.

        Of copies that are as good as each other, the one in a folder to `prefer` is kept.
        """
        from retriever.study.duplicates import duplicates

        return duplicates(self._reader, near, self.progress, _listed(prefer))

    def move_spares(self, groups: Iterable[Duplicates], folder: PathName) -> Moved:
        """Move the groups' spare files into a folder, from which `move_back` returns them."""
        from retriever.study.moving import move_spares

        with self._writer() as writer:
            return move_spares(writer, self._reader.store, groups, Path(folder), self.progress)

    def move_back(self, folder: PathName) -> Moved:
        """Return the files that `move_spares` put in this folder, even if the index is gone."""
        from retriever.study.moving import move_back

        if not self.path.exists():
            return move_back(None, Path(folder), self.progress)
        with self._writer() as writer:
            return move_back((writer, self._reader.store), Path(folder), self.progress)

    def map(self) -> Overview:
        """The Kohonen map's cells and quality."""
        from retriever.study.overview import overview

        return overview(self._reader)

    def evaluate(
        self,
        folder: PathName | None = None,
        *,
        compare: Sequence[str] = (),
        split: int | None = None,
    ) -> Evaluation:
        """Cross-validate, or test on a labelled folder. The index is not changed."""
        from retriever.study.evaluate import evaluate

        tested = None if folder is None else os.fspath(folder)
        specs = [compare] if isinstance(compare, str) else compare
        return evaluate(self._reader, tested, specs, split, self.progress)

    def explain(self, first: str, second: str) -> Explanation:
        """The named features that separate two classes."""
        from retriever.study.explain import explain

        return explain(self._reader, first, second)

    def export(self) -> Export:
        """Every reference's path, label and vectors."""
        from retriever.study.export import export

        return export(self._reader)

    def write_vectors(self, file: BinaryIO, form: str = "npz") -> tuple[int, list[str]]:
        """Write what `export` gives as `npz` or `csv`, without holding it in memory.

        Returns the count of rows, and the names of the vectors.
        """
        from retriever.study.export import write_vectors

        return write_vectors(self._reader, file, form)

    def embed(
        self,
        images: ImageLike | Iterable[ImageLike],
        *,
        each_object: bool | None = None,
        mm_per_pixel: float | None = None,
        coin_mm: float | None = None,
    ) -> Export:
        """What `export` would give for new images, which are taken as `query` takes them."""
        from retriever.study.embedding import embed

        query = Query(images, each_object=each_object, mm_per_pixel=mm_per_pixel, coin_mm=coin_mm)
        return embed(self._reader, query, self.progress)

    def folds(self) -> Splitter:
        """The folds of `evaluate` over the rows of `export`, for scikit-learn's `cv`."""
        from retriever.study.splitter import splitter

        return splitter(self._reader)

    def share(self, file: BinaryIO) -> list[str]:
        """Write the index for a colleague: with small pictures of its references, and no lots.

        Returns the references that could not be read.
        """
        from retriever.answering.sharing import write_shared

        return write_shared(self._reader, file, self.progress)


def _listed(names: PathName | Iterable[PathName] | None) -> list[str]:
    every = [names] if isinstance(names, str | os.PathLike) else names or []
    return [os.fspath(name) for name in every]
