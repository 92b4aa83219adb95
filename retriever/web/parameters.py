"""What several routes take."""

from typing import Annotated

from fastapi import Body, Depends, Path, Query, Request

from retriever.labelling.actions import Answer


async def _body(request: Request) -> bytes:
    return await request.body()


Upload = Annotated[bytes, Depends(_body)]
Id = Annotated[int, Path(ge=1, lt=2**63)]
Answers = Annotated[list[Answer], Body(embed=True)]
Keys = Annotated[list[str] | None, Query()]
Side = Annotated[int, Query(ge=16, le=2048)]
"""Of a picture, in pixels."""
Start = Annotated[int, Query(ge=0)]
Room = Annotated[int, Query(ge=1, le=200)]
"""How many pictures the browser has room for."""
