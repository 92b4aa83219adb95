"""From words as people type them to the tokens that SigLIP reads."""

import logging
import string
import unicodedata
from pathlib import Path

import numpy as np

from retriever import Array, UsageError

LENGTH = 64
END = 1  # The token that ends the words, and fills the places after them.
# These stand inside words, as in "dog's" and "U.S.". Other marks come between them.
JOINING = ".'\N{RIGHT SINGLE QUOTATION MARK}"


def tokens(words: str, vocabulary: Path) -> Array:
    """`LENGTH` token numbers. Letters that the vocabulary lacks are spelled in bytes."""
    from sentencepiece import SentencePieceProcessor

    tokenizer = SentencePieceProcessor(model_proto=vocabulary.read_bytes())
    numbers = tokenizer.encode(_plain(words))
    if not numbers:
        raise UsageError("There are no words to search for. Try some like 'a dog on a beach'.")
    if len(numbers) >= LENGTH:
        numbers = numbers[: LENGTH - 1]
        logging.getLogger("retriever").warning(
            "That is more than siglip can read. It stopped after '...%s'.",
            tokenizer.decode(numbers).rstrip("\N{REPLACEMENT CHARACTER}")[-30:],
        )
    return np.array(numbers + [END] * (LENGTH - len(numbers)), np.int64)


def _plain(words: str) -> str:
    """In lower case and without punctuation, as the network was trained."""
    letters = (c for c in words.lower() if c not in JOINING)
    return " ".join("".join(" " if _parts_words(c) else c for c in letters).split())


def _parts_words(character: str) -> bool:
    # Unassigned characters stay, since they may be emoji that are newer than this Python.
    kind = unicodedata.category(character)
    return character in string.punctuation or kind.startswith(("P", "Cc", "Cf", "Cs"))
