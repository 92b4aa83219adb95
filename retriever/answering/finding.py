"""Answer a search in the way that it asks for."""

from collections.abc import Iterator
from dataclasses import replace

from retriever.answering.query import answer
from retriever.answering.request import listed_images
from retriever.answering.search_request import Search
from retriever.answering.snapshot import Reader
from retriever.errors import ImageError
from retriever.grading.reasons import Reason
from retriever.progress import Progress, reported
from retriever.results import Result, Skipped


def find(reader: Reader, search: Search, progress: Progress) -> Iterator[Result | Skipped]:
    if search.is_combined:
        from retriever.answering.combining import combined

        yield combined(reader, search, progress)
    else:
        yield from (_originals if search.original else answer)(reader, search, progress)


def _originals(reader: Reader, search: Search, progress: Progress) -> Iterator[Result | Skipped]:
    from retriever.answering.originals import find_originals

    passing, lacking = search.filter.compiled(), Reason("no-original")
    tasks, skipped, _ = listed_images(search.images)
    yield from skipped
    for task in reported(tasks, progress, "Looking", len(tasks)):
        task = replace(task, crop=search.crop)
        try:
            with reader.current() as snapshot:
                matches, size = find_originals(snapshot, task, search.top, passing(snapshot))
        except ImageError as error:
            yield Skipped(task.name, str(error))
            continue
        found = Result(
            task.name, None, None, "review", None, matches, file=task.path, photo_size=size
        )
        yield found if matches else replace(found, verdict=lacking.verdict, reason=lacking.words)
