"""Build a descriptor from the text of its parameters."""

import inspect
import json
import re
import typing
from pathlib import Path
from typing import Any

from retriever.descriptors.contract import Descriptor
from retriever.descriptors.specs import WEIGHT, DescriptorSpec
from retriever.errors import UsageError

MOST_WEIGHT = 1000
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def configured(
    kind: type[Descriptor], spec: DescriptorSpec
) -> tuple[Descriptor, tuple[tuple[str, str], ...]]:
    """The instance, and its parameters spelled so that they hold from any working directory."""
    known = inspect.signature(kind, eval_str=True).parameters
    values: dict[str, Any] = {}
    try:
        for key, text in spec.parameters:
            if key == WEIGHT and key not in known:
                if not 0 < _converted(key, text, float) < MOST_WEIGHT:
                    raise ValueError(f"weight must be above 0 and below {MOST_WEIGHT:,}")
                continue
            if key not in known:
                raise ValueError(
                    f"it has no parameter '{key}'; it has: {', '.join(known) or 'none'}"
                )
            values[key] = _converted(key, text, known[key].annotation)
        if lacking := [k for k, p in known.items() if p.default is p.empty and k not in values]:
            raise ValueError(f"it needs {spec.name}:{lacking[0]}=VALUE")
        descriptor = kind(**values)
    except ValueError as error:
        raise UsageError(f"Descriptor '{spec.name}': {error}.") from error
    return descriptor, tuple(
        (key, _spelled(values.get(key), text)) for key, text in spec.parameters
    )


def _spelled(value: object, text: str) -> str:
    if isinstance(value, tuple) and isinstance(value[0], Path):
        return json.dumps(value, default=str)  # A slash cannot part whole paths.
    return str(value) if isinstance(value, Path) else text


def _converted(key: str, text: str, kind: Any) -> Any:
    inner = next((arg for arg in typing.get_args(kind) if arg is not type(None)), None)
    if typing.get_origin(kind) is tuple:
        is_list = inner is Path and text.startswith('["')
        parts = json.loads(text) if is_list else re.split("[/,]", text)
        return tuple(_converted(key, part, inner) for part in parts)
    if inner is not None:
        return _converted(key, text, inner)
    if kind is Path:
        return Path(text).expanduser().absolute()
    try:
        if kind is bool:
            return _TRUTHS[text.lower()]
        return kind(text) if kind in (int, float) else text
    except (KeyError, ValueError):
        raise ValueError(f"{key}={text} is not of type {kind.__name__}") from None
