"""What retriever raises. Every message says what was found, where, and what to do."""


class RetrieverError(Exception):
    """The work could not be done."""


class UsageError(RetrieverError):
    """The request itself is wrong: an unknown name, or a value out of range."""


class ImageError(RetrieverError):
    """One image could not be read or described."""


class PluginError(RetrieverError):
    """A descriptor could not be loaded, or does not work."""


class WeightsError(PluginError):
    """A network's weights could not be had."""


class StoreError(RetrieverError):
    """The index file is missing, damaged, foreign, busy or cannot be written."""
