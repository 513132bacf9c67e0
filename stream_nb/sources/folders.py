"""A source that is a folder: of classes, of users, a whole mailbox, or loose documents."""

import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import xxhash

from stream_nb.engine.records.labels import parse_label
from stream_nb.errors import UserError
from stream_nb.sources import texts
from stream_nb.sources.formats import format_by_name
from stream_nb.sources.mail.emlx import is_emlx
from stream_nb.sources.mail.listing import (
    Directory,
    MailFolder,
    folder_names,
    is_maildir,
    is_package,
    walk,
)
from stream_nb.sources.mail.mailboxes import stores, user_directories
from stream_nb.sources.mail.mbox import is_mbox, is_message
from stream_nb.sources.mail.selection import MailSelector
from stream_nb.sources.mail.special_use import Use, is_inbox, use_of
from stream_nb.sources.options import Folders, Format, Options
from stream_nb.sources.streams import Event, opened, printable
from stream_nb.sources.summary import ReadingSummary

log = logging.getLogger(__name__)

_SAMPLED_FILES = 25
_Files: TypeAlias = list[tuple[str, MailFolder]]


class Folder:
    """The files of a folder, all read as mail or all as text, since one model is to learn them."""

    has_unique_ids = False

    def __init__(self, path: Path, options: Options, summary: ReadingSummary) -> None:
        self._path, self._options, self._summary = path, options, summary
        self._files = _files(Directory(path), options)
        if not self._files and not is_maildir(path) and not stores(path):
            raise UserError(f"{path} holds no files. Name a folder of messages or texts.")
        self.size, self.fraction = sum(_size(file) for file, _ in self._files), 0.0
        if options.format:
            self._is_mail = options.format != Format.TEXT
        else:
            in_mailbox = any(folder.is_in_mailbox for _, folder in self._files)
            self._is_mail = in_mailbox or is_maildir(path) or self._mostly_mail()
        self._read_text = texts.TextReader(options.encoding)

    def _mostly_mail(self) -> bool:
        votes = []
        for path, _ in self._files[:: len(self._files) // _SAMPLED_FILES + 1]:
            with opened(path) as stream:
                head = stream.head
            is_mail = is_message(head) or is_mbox(head) or is_emlx(head)
            votes += [is_mail or format_by_name(path) is Format.EML] if head else []
        return sum(votes) * 2 >= len(votes)

    def __iter__(self) -> Iterator[Event]:
        options = self._options
        selector = MailSelector(self._path, options, self._summary)
        selector.also_in_junk = self._junk() if self._is_mail else set()
        read = selector.file if self._is_mail else self._text
        for done, (path, folder) in enumerate(self._files):
            self.fraction = done / len(self._files)
            for event in read(path, folder):
                if folder.label is not None and options.file_ids:
                    event["id"] = f"{printable(path.rpartition(os.sep)[2])}@{event['id']}"
                yield event
        selector.warn_if_no_junk()

    def _junk(self) -> set[tuple[str | None, str]]:
        """The users and ids of the mail in Junk. Some clients leave a copy where it came from."""
        options = replace(self._options, label=None)
        selector, found = MailSelector(self._path, options, ReadingSummary()), set()
        for path, folder in self._files:
            if folder.is_in_mailbox:
                own = () if folder.is_maildir else folder_names(path.rpartition(os.sep)[2])
                if use_of(folder.names + own, options) is Use.JUNK:
                    events = selector.file(path, folder)
                    found |= {(folder.user, it["id"]) for it in events if it["label"] == "spam"}
        return found

    def _text(self, path: str, folder: MailFolder) -> Iterator[Event]:
        self._summary.place = folder.root
        with opened(path) as stream:
            event = self._read_text(stream)
        yield event if folder.label is None else {**event, "label": folder.label}


def data_files(folder: Path) -> list[str]:
    """The sources that a folder stands for, if it has an index or holds tables or JSON Lines."""
    if (folder / "index").is_file():
        return [str(folder / "index")]
    directory = Directory(folder)
    kinds = (Format.JSONL, Format.CSV, Format.ARFF)
    data = [path for path in directory.files if format_by_name(path) in kinds]
    if directory.folders or not data or len(data) * 2 < len(directory.files):
        return []
    _leave_out(sorted(set(directory.files) - set(data)), "a table or JSON Lines")
    return data


def _size(path: str) -> int:
    """A mail server may rename a file at any time. That is noted when the file's turn comes."""
    if os.access(path, os.R_OK):
        with suppress(FileNotFoundError):
            return os.stat(path).st_size  # noqa: PTH116
    if os.path.lexists(path):
        raise UserError(f"Cannot read {path}. Check its permissions.")
    return 0


def _files(directory: Directory, options: Options) -> _Files:
    """Each file with its folder, in the order of reading."""
    path = directory.path
    match options.folders or _folders_by_content(directory, options):
        case Folders.MAILBOX:
            return _mixed(_mailbox(path, MailFolder(str(path), is_in_mailbox=True)))
        case Folders.USERS:
            return _mixed(_users(directory, options))
        case Folders.CLASSES:
            return _mixed(_classes(directory, options))
        case _:
            return list(walk(path, MailFolder(str(path))))


def _folders_by_content(directory: Directory, options: Options) -> Folders | None:
    """What the sub-folders are, or None if the directory is one folder of messages or texts."""
    path = directory.path
    if stores(path) and options.format is not Format.TEXT:
        return Folders.MAILBOX
    if is_maildir(path) or is_package(path) or not directory.folders:
        return None
    has_ham = any(parse_label(sub.name) == "ham" for sub in directory.folders)
    if has_ham or options.format is Format.TEXT:
        return Folders.CLASSES
    return _users_or_classes(directory, options)


def _users_or_classes(directory: Directory, options: Options) -> Folders:
    """A plain Maildir can be either, so it takes a whole mailbox or an address to show users."""
    path, users = str(directory.path), user_directories(directory)
    maildirs = {user for user, home in users.items() if is_maildir(home)}
    whole = {user for user, home in users.items() if stores(home)}
    whole |= {user for user in maildirs if "@" in user}
    junk = {user for user in users if use_of((user,), options) is Use.JUNK}
    if whole and not junk:
        return Folders.USERS
    if whole - junk and whole & junk:
        raise UserError(
            f"{path} may hold users or classes, since one of its mailboxes is {min(junk)!r}. "
            "Add --folders users or --folders classes."
        )
    if options.need_labels and any(map(is_inbox, users)):
        log.warning("Each folder of %r is a class. For ham and spam, add --folders mailbox.", path)
    elif options.need_labels and (whole - junk or (maildirs and not junk)):
        log.warning("Each folder of %r is a class. If they are users, add --folders users.", path)
    return Folders.CLASSES


def _mailbox(home: Path, folder: MailFolder) -> _Files:
    return [file for store in stores(home) or [home] for file in walk(store, folder)]


def _users(directory: Directory, options: Options) -> _Files:
    if options.user is not None:
        raise UserError(
            f"{directory.path} holds the mailboxes of several users. Leave out --user, or name one."
        )
    files: _Files = []
    without_mail = []
    for user, home in user_directories(directory).items():
        folder = MailFolder(str(home), user=printable(user), is_in_mailbox=True)
        if use_of((home.name,), options) is Use.JUNK:
            folder = folder.child(home.name)  # The inbox of spam@ holds no ham.
        if is_maildir(home) or stores(home):
            files += _mailbox(home, folder)
        else:
            without_mail.append(str(home))
    _leave_out(without_mail + directory.files, "a mailbox")
    return files


def _classes(directory: Directory, options: Options) -> _Files:
    _leave_out(directory.files, "in a class's folder")
    files: _Files = []
    for sub in directory.folders:
        label = parse_label(printable(sub.name))
        # A class may be called junk or trash. Such a name counts only when all is to become ham.
        if options.label == "ham":
            folder = MailFolder(str(directory.path), folder_names(sub.name), label)
        else:
            folder = MailFolder(str(sub), label=label)
        files += walk(sub, folder)
    return files


def _mixed(files: _Files) -> _Files:
    """A model learns worst from one class after another."""
    return sorted(files, key=_shuffle_key)


def _shuffle_key(file: tuple[str, MailFolder]) -> int:
    """A key for an order that looks random, and stays the same if the source is moved."""
    path, folder = file
    parent = (
        folder.root[: folder.root.rfind(os.sep) + 1] if folder.label is not None else folder.root
    )
    return xxhash.xxh3_64_intdigest(os.fsencode(path.removeprefix(parent)))


def _leave_out(paths: list[str], what: str) -> None:
    if paths:
        more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
        log.warning("Leaving out %r%s: not %s.", paths[0], more, what)
