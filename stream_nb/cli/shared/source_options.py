"""The options of the commands that read a SOURCE.

A command gets them all by being decorated with `reads_sources` and taking `source_options`.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from stream_nb.sources.options import UTF8, Folders, Format, Options


def _option(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(
        name, metavar=metavar, help=text, show_default=False, rich_help_panel="Reading sources"
    )


_SOURCE_HELP = (
    "JSON Lines, CSV, TSV, ARFF, an mbox, .eml files, a whole mailbox, a folder with a sub-folder "
    "for each class or user, a TREC index, or - for stdin."
)
Sources = Annotated[list[str], typer.Argument(metavar="SOURCE...", help=_SOURCE_HELP)]

LabelColumn = Annotated[
    str | None,
    _option("--label-column", "COLUMN", "By name or position. Default: label or class."),
]
IdColumn = Annotated[
    str | None, _option("--id-column", "COLUMN", "The events' ids, for later feedback.")
]
TimeColumn = Annotated[
    str | None, _option("--time-column", "COLUMN", "The events' times: numbers or ISO 8601.")
]
TextColumns = Annotated[
    list[str] | None, _option("--text", "COLUMN", "Read this column as the text. Repeatable.")
]
CategoryColumns = Annotated[
    list[str] | None, _option("--category", "COLUMN", "Read this column as categories. Repeatable.")
]
DropColumns = Annotated[
    list[str] | None, _option("--drop", "COLUMN", "Leave this column out. Repeatable.")
]
Separator = Annotated[
    str | None, _option("--separator", "CHARACTER", "Default: tab, semicolon, comma or bar.")
]
HasHeader = Annotated[
    bool | None, _option("--header/--no-header", None, "Whether the first row names the columns.")
]
DecimalComma = Annotated[
    bool | None, _option("--decimal-comma/--decimal-point", None, "How to read 1,234.")
]
Encoding = Annotated[str, _option("--encoding", "NAME", "Of tables and texts. Default: UTF-8.")]
FileFormat = Annotated[
    Format | None, _option("--format", None, "Default: told from the name and content.")
]
FolderKind = Annotated[
    Folders | None,
    _option("--folders", None, "What a folder's sub-folders are. Default: told from the content."),
]
JunkFolders = Annotated[
    list[str] | None, _option("--junk-folder", "NAME", "A further name of Junk. Repeatable.")
]
SkipFolders = Annotated[
    list[str] | None, _option("--skip-folder", "NAME", "Leave this mail folder out. Repeatable.")
]


def _gather(
    label_column: LabelColumn = None,
    id_column: IdColumn = None,
    time_column: TimeColumn = None,
    text_columns: TextColumns = None,
    category_columns: CategoryColumns = None,
    drop_columns: DropColumns = None,
    separator: Separator = None,
    header: HasHeader = None,
    decimal_comma: DecimalComma = None,
    encoding: Encoding = UTF8,
    file_format: FileFormat = None,
    folders: FolderKind = None,
    junk_folders: JunkFolders = None,
    skip_folders: SkipFolders = None,
) -> Options:
    return Options(
        label_column=label_column,
        id_column=id_column,
        time_column=time_column,
        text_columns=tuple(text_columns or ()),
        category_columns=tuple(category_columns or ()),
        drop_columns=tuple(drop_columns or ()),
        separator="\t" if separator == "\\t" else separator,
        header=header,
        decimal_comma=decimal_comma,
        encoding=UTF8 if encoding.lower() in ("utf-8", "utf8") else encoding,
        format=file_format,
        folders=folders,
        junk_folders=tuple(junk_folders or ()),
        skip_folders=tuple(skip_folders or ()),
    )


def reads_sources(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the options above in place of the command's `source_options: Options`."""
    shared = inspect.signature(_gather).parameters

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        options = _gather(**{name: arguments.pop(name) for name in shared})
        command(**arguments, source_options=options)

    own = inspect.signature(command, eval_str=True).parameters
    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for parameter in (*own.values(), *shared.values())
        if parameter.name != "source_options"
    ]
    # typer reads both the signature and the annotations.
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {it.name: it.annotation for it in parameters}
    return with_options
