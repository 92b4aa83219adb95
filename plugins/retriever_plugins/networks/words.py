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
SILENT = ".'\N{RIGHT SINGLE QUOTATION MARK}\N{SOFT HYPHEN}\N{VARIATION SELECTOR-16}"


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
    return " ".join("".join(map(_spelled, words)).lower().split())


def _spelled(character: str) -> str:
    kind = unicodedata.category(character)
    if character in SILENT:
        return ""
    if kind == "So":  # The network does not know emoji, but it knows their names.
        return f" {unicodedata.name(character, '')} "
    return (
        " " if character in string.punctuation or kind.startswith(("P", "C", "Sk")) else character
    )
