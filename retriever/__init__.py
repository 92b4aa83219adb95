"""Find the images most like a given one, and say what class it is."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# onnxruntime reads this when it is imported, so it is set before anything can import it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

__version__ = "0.1.0"

if TYPE_CHECKING:
    from retriever.answering.search_request import Words as Words
    from retriever.arrays import Array as Array
    from retriever.atomic import replacing as replacing
    from retriever.descriptors.checks import check_descriptor as check_descriptor
    from retriever.descriptors.contract import Descriptor as Descriptor
    from retriever.descriptors.contract import LocalFeatures as LocalFeatures
    from retriever.errors import ImageError as ImageError
    from retriever.errors import PluginError as PluginError
    from retriever.errors import RetrieverError as RetrieverError
    from retriever.errors import StoreError as StoreError
    from retriever.errors import UsageError as UsageError
    from retriever.errors import WeightsError as WeightsError
    from retriever.imaging.grid import Grid as Grid
    from retriever.imaging.picture import Picture as Picture
    from retriever.imaging.resize import resize as resize
    from retriever.index import Index as Index
    from retriever.study.transformer import Describer as Describer

# Names load on first use, so that `retriever --help` imports no heavy library.
_HOMES = {
    "Array": "arrays",
    "Describer": "study.transformer",
    "Descriptor": "descriptors.contract",
    "Grid": "imaging.grid",
    "ImageError": "errors",
    "Index": "index",
    "LocalFeatures": "descriptors.contract",
    "Picture": "imaging.picture",
    "PluginError": "errors",
    "RetrieverError": "errors",
    "StoreError": "errors",
    "UsageError": "errors",
    "WeightsError": "errors",
    "Words": "answering.search_request",
    "check_descriptor": "descriptors.checks",
    "replacing": "atomic",
    "resize": "imaging.resize",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'retriever' has no attribute {name!r}")
    return getattr(import_module(f"retriever.{_HOMES[name]}"), name)
