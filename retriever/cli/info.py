"""`retriever info`."""

from dataclasses import asdict

from retriever.cli import options, terminal
from retriever.cli.summaries import support_in_words, support_warnings
from retriever.text import counted, short_path

MOST_CLASSES = 100


def run(
    as_json: options.Json = False, db: options.Db = None, plugin: options.Plugins = None
) -> None:
    """Say what the index holds, and which files it skipped."""
    with options.opened(db, plugin, is_reader=False) as index:
        info = index.info()
    if as_json:
        terminal.write_json(asdict(info))
        return
    gain = f", which adds {100 * info.metric_gain:.0f} points of precision@5"
    facts = {
        "index": f"{short_path(info.path)} ({info.bytes / 1e6:,.1f} MB, format {info.format})",
        "images": f"{info.images:,}"
        + " objects, cut from trays" * info.each_object
        + " scenes, each taken whole" * info.scenes,
        "pending": info.pending
        and f"{counted(info.pending, 'file')}; 'retriever index' finishes them",
        "descriptors": ", ".join(info.descriptors),
        "scale": (info.mm_per_pixel and f"{info.mm_per_pixel:g} mm a pixel")
        or (info.coin_mm and f"a coin of {info.coin_mm:g} mm"),
        "search": info.search,
        "metric": f"learned from the labels{gain}" if info.metric == "learned" else "plain",
        "classifier": info.classifier,
        "good class": info.good,
        "corrections": info.corrections,
        "support": info.support and support_in_words(info.support, len(info.labels)),
    }
    rows = [(name, fact) for name, fact in facts.items() if fact]
    terminal.table(["", ""], [*rows, *(("folder", root) for root in info.roots)])
    if info.labels:
        terminal.write()
        terminal.table(["class", ">images"], list(info.labels.items())[:MOST_CLASSES])
        if (more := len(info.labels) - MOST_CLASSES) > 0:
            terminal.write(f"and {more:,} more; --json lists them all")
    left = [(one.path, one.cause) for one in info.skipped]
    left += [(path, "unsupported type") for path in info.unsupported]
    if left:
        terminal.write()
        terminal.table(["skipped", "cause"], ((short_path(path), cause) for path, cause in left))
    for warning in support_warnings(info.support) if info.support else ():
        terminal.warn(warning)
