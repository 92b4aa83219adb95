"""What grading a lot may ask beyond a query."""

import datetime
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from retriever.answering.request import Query
from retriever.errors import UsageError
from retriever.text import as_label


@dataclass(frozen=True)
class LotQuery(Query):
    __doc__ = f"""{Query.__doc__}limits: such as `damaged=5%`; "" takes the stored ones away.
    name, supplier, checker, date: stored with the lot. None keeps what it has, or else gives its
        folder's name, no supplier, the account's name, and today. A date is YYYY-MM-DD.
    """

    _: KW_ONLY
    limits: str | Iterable[str] | None = None
    name: str | None = None
    supplier: str | None = None
    checker: str | None = None
    date: str | datetime.date | None = None

    @property
    def about(self) -> dict[str, Any]:
        """The name, supplier and date that it gives, as a lot stores them."""
        try:
            date = self.date and str(datetime.date.fromisoformat(str(self.date)[:10]))
        except ValueError:
            raise UsageError(f"--date takes YYYY-MM-DD, not '{self.date}'.") from None
        about = {"name": self.name, "supplier": self.supplier, "date": date}
        return {key: as_label(value) for key, value in about.items() if value}
