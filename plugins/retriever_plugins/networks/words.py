"""From words as people type them to the tokens that SigLIP reads."""

import logging
import unicodedata
from pathlib import Path

import numpy as np

from retriever import Array, UsageError

LENGTH = 64
END = 1  # The token that ends the words, and fills the places after them.
# These stand inside words, as in "dog's" and "U.S.". Other marks come between them.
JOINING = dict.fromkeys(map(ord, ".'\N{RIGHT SINGLE QUOTATION MARK}\N{SOFT HYPHEN}"))

log = logging.getLogger("retriever")


def tokens(text: str, vocabulary: Path) -> Array:
    """`LENGTH` token numbers. Words that cannot be read, or do not fit, are named and left out."""
    from sentencepiece import SentencePieceProcessor

    tokenizer = SentencePieceProcessor(model_proto=vocabulary.read_bytes())
    numbers: list[int] = []
    unread = []
    for word in _plain_words(text):
        spellings = (tokenizer.encode(one) for one in (word, _without_accents(word)))
        pieces = next((one for one in spellings if tokenizer.unk_id() not in one), None)
        if pieces is None:
            unread.append(word)
        elif len(numbers) + len(pieces) < LENGTH:
            numbers += pieces
        else:
            log.warning("siglip reads about 50 words, so it stopped before '%.30s'.", word)
            break
    problem = f"siglip knows English, and cannot read '{' '.join(unread):.60}'"
    if not numbers:
        cause = problem if unread else "There are no words to search for"
        raise UsageError(f"{cause}. Describe the picture, as in 'a dog on a beach'.")
    if unread:
        log.warning("%s, so that was left out.", problem)
    return np.array(numbers + [END] * (LENGTH - len(numbers)), np.int64)


def _plain_words(text: str) -> list[str]:
    """In lower case and without punctuation, as the network was trained."""
    letters = unicodedata.normalize("NFKC", text).lower().translate(JOINING)
    return "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in letters).split()


def _without_accents(word: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", word) if not unicodedata.combining(c))
