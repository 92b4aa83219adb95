"""A search, as a request gives it: parameters, and an image or a form of several as the body."""

from collections.abc import Iterator
from dataclasses import fields, replace
from email.parser import BytesHeaderParser
from email.policy import HTTP
from typing import Annotated, Any

from fastapi import Depends, Header, Query

from retriever.answering.request import Query as Asked
from retriever.answering.request import parse_crop
from retriever.answering.search_request import NamedBytes, Search, Words
from retriever.errors import ImageError, UsageError
from retriever.index import Index
from retriever.results import Result, Skipped
from retriever.web.desk import TheDesk
from retriever.web.parameters import Upload

MOST_MATCHES = 1000
Repeated = Annotated[list[str] | None, Query()]


def _parts(body: bytes, boundary: str) -> Iterator[tuple[str, NamedBytes | Words]]:
    """Of a multipart form. A part with a file name is an image, and any other is words."""
    _, *parts = (b"\r\n" + body).split(f"\r\n--{boundary}".encode())
    if not parts or not parts.pop().startswith(b"--"):
        raise UsageError("The form is cut short, or lacks its boundary.")
    for part in parts:
        head, _, content = part.partition(b"\r\n\r\n")
        headers = BytesHeaderParser(policy=HTTP).parsebytes(head.lstrip())
        field = str(headers.get_param("name", "", "content-disposition"))
        if (name := headers.get_filename()) is None:
            yield field, Words(content.decode(errors="replace"))
        else:
            yield field, NamedBytes.of(content, name or field)


def _sent(
    body: Upload,
    content_type: Annotated[str, Header()] = "",
    name: str | None = None,
    like: Repeated = None,
    unlike: Repeated = None,
) -> dict[str, list[Any]]:
    """`Words` keeps what a request says from being read as a path on this computer."""
    sent: dict[str, list[Any]] = {
        "image": [],
        "like": list(map(Words, like or ())),
        "unlike": list(map(Words, unlike or ())),
    }
    kind = HTTP.header_factory("content-type", content_type)
    if kind.content_type == "multipart/form-data" and "boundary" in kind.params:
        for field, value in _parts(body, kind.params["boundary"]):
            if field not in sent or (field == "image" and (sent[field] or isinstance(value, str))):
                raise UsageError(
                    f"The form cannot have this '{field}'. It takes one file as 'image', and any "
                    "files or words as 'like' and 'unlike'. Put the rest in the address."
                )
            sent[field].append(value)
    elif body:
        sent["image"] = [NamedBytes.of(body, "upload")]
    return sent | {"image": [NamedBytes.of(one, name or one.name) for one in sent["image"]]}


def _search(
    desk: TheDesk,
    sent: Annotated[dict[str, list[Any]], Depends(_sent)],
    top: Annotated[int, Query(le=MOST_MATCHES)] = 5,
    crop: str | None = None,
    in_label: str | None = None,
    each_object: bool | None = None,
    mm_per_pixel: float | None = None,
    coin_mm: float | None = None,
    max_error: float | None = None,
    original: bool = False,
    text: str | None = None,
    in_folder: Annotated[list[str] | None, Query(alias="in")] = None,
    after: str | None = None,
    before: str | None = None,
) -> dict[str, Any]:
    """The arguments of `Index.stream`."""
    query = replace(desk.options, images=sent["image"], top=top, in_label=in_label)
    if mm_per_pixel is not None or coin_mm is not None:
        query = replace(query, mm_per_pixel=mm_per_pixel, coin_mm=coin_mm)
    search = {one.name: getattr(query, one.name) for one in fields(Asked)}
    if each_object is not None or original:
        search["each_object"] = each_object
    if max_error is not None:
        search["max_error"] = max_error
    search |= {"crop": parse_crop(crop), "original": original, "text": text}
    search |= {"like": sent["like"], "unlike": sent["unlike"]}
    return search | {"in_folder": in_folder, "after": after, "before": before}


Arguments = Annotated[dict[str, Any], Depends(_search)]


def answered(index: Index, arguments: dict[str, Any]) -> list[Result]:
    is_combined = Search(**arguments).is_combined
    if not is_combined and not arguments["images"]:
        raise UsageError("Send an image as the body, or give 'text' or 'like'.")
    found = list(index.stream(**arguments))
    results = [one for one in found if isinstance(one, Result)]
    if is_combined:
        return results
    name = arguments["images"][0].name
    if isinstance(found[0], Skipped):
        raise ImageError(f"{name}: {found[0].cause}")
    return [replace(one, query=name) for one in results]
