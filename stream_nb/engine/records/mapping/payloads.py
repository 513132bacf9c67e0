"""A text and features, put together from what several paths find."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from stream_nb.engine.records.mapping.field_types import FEATURE
from stream_nb.engine.records.mapping.finders import Finder, Items, plain_keys
from stream_nb.engine.records.record import Record


def text_finder(by_path: Mapping[str, Finder]) -> Finder:
    """The texts are joined as lines."""
    finders = list(by_path.values())
    if len(finders) == 1 and plain_keys(*by_path):
        return finders[0]

    def find_text(record: Record, value: Any) -> str | None:
        texts = []
        for find in finders:
            if (found := find(record, value)) is not None:
                texts.append(found if type(found) is str else "\n".join(found))
        return "\n".join(texts) if texts else None

    return find_text


def features_finder(paths: Mapping[str, str], finders: Mapping[str, Finder]) -> Finder:
    """Both go by the features' names. Each item of a list is a feature, such as `tags=urgent`.

    Plain values of one object are taken from it directly, in a third of their finders' time.
    """
    objects, plain = _by_object(paths), FEATURE.plain
    others = [(name, finders[name]) for name, path in paths.items() if not plain_keys(path)]

    def find_features(record: Record, value: Any) -> dict[str, Any] | None:
        features: dict[str, Any] = {}
        for steps, members in objects:
            parent = value
            for step in steps:
                parent = parent.get(step) if type(parent) is dict else None
            for name, key in members if type(parent) is dict else ():
                if type(found := parent.get(key)) in plain:
                    features[name] = found
                elif found is not None:
                    features[name] = finders[name](record, value)
        for name, find in others:
            if type(found := find(record, value)) is Items:
                features |= {f"{name}={item}": True for item in found}
            elif found is not None:
                features[name] = found
        return features or None

    return find_features


def _by_object(paths: Mapping[str, str]) -> list[tuple[tuple[str, ...], list[tuple[str, str]]]]:
    """The steps to each object, with the names and the keys of the features in it."""
    members = defaultdict(list)
    for name, path in paths.items():
        if keys := plain_keys(path):
            members[keys[:-1]].append((name, keys[-1]))
    return list(members.items())
