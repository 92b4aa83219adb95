"""The FAISS index, kept as plain arrays and rebuilt from just the lists that a query probes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import faiss
import numpy as np

from retriever.arrays import Array, evenly
from retriever.errors import StoreError
from retriever.search.kmeans import kmeans, nearest_centres
from retriever.search.threads import by_rows, without_openmp

# Up to this many images there is one list, scanned in full, and every change refits everything.
EXACT_UP_TO = 12_000
TRAINING_POINTS_A_LIST = 40
PROBES = 64
# Compressed codes only pick candidates. This many more than asked for are then ranked exactly.
SPARE_EXACT, SPARE_COMPRESSED = 8, 64

ListReader = Callable[[list[int]], Iterable[tuple[int, Array, Array]]]


def list_count(images: int) -> int:
    return 1 if images <= EXACT_UP_TO else int(2 * np.sqrt(images))


@dataclass(frozen=True)
class Quantizer:
    """Where a vector is filed and how it is coded.

    Attributes:
        ranges: the scalar quantiser's, for 4-bit codes of what the centroid leaves over. Empty
            for an exact index, whose codes are the vectors in half precision.
    """

    centroids: Array
    ranges: Array

    @staticmethod
    def train(vectors: Array, lists: int) -> "Quantizer":
        no_ranges = np.zeros(0, np.float32)
        if lists == 1:
            return Quantizer(np.zeros((1, vectors.shape[1]), np.float16), no_ranges)
        centroids = kmeans(vectors, lists).astype(np.float16)
        residuals = vectors - centroids[nearest_centres(vectors, centroids)]
        # Sixteen levels over the extremes would waste most of them on outliers.
        reach = 3 * residuals.std(axis=0) + 1e-6
        return Quantizer(centroids, np.concatenate([-reach, 2 * reach]).astype(np.float32))

    @property
    def is_exact(self) -> bool:
        return len(self.centroids) == 1

    def empty_index(self) -> Any:
        lists, width = self.centroids.shape
        coarse = faiss.IndexFlatL2(width)
        coarse.add(self.centroids.astype(np.float32))
        kind = faiss.ScalarQuantizer.QT_fp16 if self.is_exact else faiss.ScalarQuantizer.QT_4bit
        index = faiss.IndexIVFScalarQuantizer(coarse, width, lists, kind, faiss.METRIC_L2, True)
        faiss.copy_array_to_vector(np.array(self.ranges), index.sq.trained)
        index.is_trained = True
        return index

    @cached_property
    def _coder(self) -> Any:
        return self.empty_index()

    @property
    def code_size(self) -> int:
        return int(self._coder.code_size)

    @without_openmp()
    def encode(self, vectors: Array) -> tuple[Array, Array]:
        """Each vector's list, and its code."""
        homes = nearest_centres(vectors, self.centroids)
        return homes, self._coder.sq.compute_codes(vectors - self.centroids[homes])


class Searcher:
    """A FAISS index that fills itself, list by list, as queries need them.

    With `among` it takes only those ids, which are `share` of all. It then reads more lists,
    so that it compares as many codes.
    """

    def __init__(
        self,
        quantizer: Quantizer,
        read: ListReader,
        among: list[int] | None = None,
        share: float = 1,
    ) -> None:
        self._probes = round(PROBES / share)
        self._allowed = None if among is None else np.bincount(among) > 0
        self._index = quantizer.empty_index()
        self._spare = SPARE_EXACT if quantizer.is_exact else SPARE_COMPRESSED
        self._read = read
        self._loaded: set[int] = set()

    def candidates(self, vectors: Array, top: int) -> list[list[int]]:
        """Reference ids among which each vector's nearest `top` are."""
        index = self._index
        index.nprobe = min(self._probes, index.nlist)

        def search(some: Array, probed: Array, distances: Array) -> Any:
            return index.search_preassigned(some, top + self._spare, probed, distances)

        while True:
            distances, probed = by_rows(partial(index.quantizer.search, k=index.nprobe), vectors)
            self._load(sorted(set(probed.ravel().tolist()) - self._loaded))
            found = by_rows(search, vectors, probed, distances)[1]
            # FAISS pads with -1 when the probed lists hold too few.
            if found[:, top - 1].min() >= 0 or index.nprobe == index.nlist:
                return [row[row >= 0].tolist() for row in found]
            index.nprobe = min(2 * index.nprobe, index.nlist)

    def _load(self, numbers: list[int]) -> None:
        for number, ids, codes in self._read(numbers):
            ids, codes = np.array(ids, np.int64), np.array(codes, np.uint8)
            if codes.size != len(ids) * self._index.code_size:
                raise StoreError(f"The index is damaged: search list {number} is cut short.")
            if (allowed := self._allowed) is not None:
                stays = (ids < len(allowed)) & allowed.take(ids, mode="clip")
                ids, codes = ids[stays], codes.reshape(-1, self._index.code_size)[stays]
            self._index.invlists.add_entries(
                number, len(ids), faiss.swig_ptr(ids), faiss.swig_ptr(codes)
            )
            self._loaded.add(number)


def nearest_others(vectors: Array, count: int) -> tuple[Array, Array]:
    """Squared distances to, and rows of, each row's nearest. It finds itself too; -1 is no row.

    Approximate beyond `EXACT_UP_TO` rows, where it is meant for rows that nearly coincide.
    """
    width, lists = vectors.shape[1], list_count(len(vectors))
    index: Any = faiss.IndexFlatL2(width)
    if lists > 1:
        centres = kmeans(vectors[evenly(len(vectors), TRAINING_POINTS_A_LIST * lists)], lists)
        index.add(centres)
        index = faiss.IndexIVFFlat(index, width, lists)
        index.nprobe = 3
        vectors, homes = (
            np.ascontiguousarray(vectors, np.float32),
            nearest_centres(vectors, centres),
        )
        with without_openmp():
            index.add_core(len(vectors), faiss.swig_ptr(vectors), None, faiss.swig_ptr(homes))
    else:
        index.add(vectors)
    distances, rows = by_rows(partial(index.search, k=min(count + 1, len(vectors))), vectors)
    return distances, rows
