"""Fills a Jinja template, and writes it as one self-contained file."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup

from planrunner.core.idlist import format_id_list
from planrunner.core.text import count, printable, shorten
from planrunner.core.units import format_bytes
from planrunner.core.version import VERSION
from planrunner.reports import wording
from planrunner.reports.analysis import realism
from planrunner.reports.analysis.tally import outcome_word
from planrunner.reports.files import replacing
from planrunner.reports.page.excerpt import excerpt

_TEMPLATES = Path(__file__).parents[1] / "templates"


class _OptionalCache(FileSystemBytecodeCache):
    """A template cache whose errors are ignored. Compiling takes longer than a short run."""

    def load_bytecode(self, bucket: Bucket) -> None:
        try:
            super().load_bytecode(bucket)
        except Exception:
            bucket.reset()

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def render(template: str, path: Path, **context: object) -> None:
    pieces = _environment().get_template(template).generate(context)
    with replacing(path) as file:
        file.writelines(piece.encode() for piece in pieces)


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        bytecode_cache=_cache(),
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(inline=_inline, version=VERSION)
    environment.filters.update(
        bytes=format_bytes,
        change=wording.change,
        counted=count,
        duration=wording.duration,
        excerpt=excerpt,
        figure=wording.figure,
        first_line=wording.first_line,
        id_list=format_id_list,
        listing=wording.listing,
        mark=realism.mark,
        moment=wording.moment,
        number="{:,}".format,
        outcome_word=outcome_word,
        query=_query,
        shorten=shorten,
        split_at_code=wording.split_at_code,
        unreal=realism.unreal,
    )
    return environment


def _cache() -> _OptionalCache | None:
    try:
        # Jinja keeps it in a temporary folder that only this user can write.
        return _OptionalCache(pattern=f"planrunner-{VERSION}-%s.cache")
    except (OSError, RuntimeError):
        return None


def _visible(value: object) -> object:
    return value if isinstance(value, Markup | int) else printable(str(value))


def _query(keys: dict[str, str]) -> str:
    return urlencode({key: printable(text) for key, text in keys.items()})


def _inline(*names: str) -> Markup:
    return Markup("\n".join((_TEMPLATES / name).read_text(encoding="utf-8") for name in names))
