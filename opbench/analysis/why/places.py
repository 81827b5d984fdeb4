"""The user's lines on two sides. A line is known by its text, since its number may change."""

from collections import Counter
from pathlib import PurePath

from ...worker.protocol import Place, Tally


def shown(place: Place) -> str:
    code = f" (`{place['code']:.80}`)" if place["code"] else ""
    return f"{place['file']}:{place['line']}{code}"


def most_added(base: Tally, head: Tally) -> Place | None:
    added: Counter[object] = Counter()
    for sign, tally in ((-1, base), (1, head)):
        for place, amount in tally:
            added[_key(place)] += sign * amount
    places = (place for place, _ in sorted(head, key=lambda it: -it[1]) if added[_key(place)] > 0)
    return max(places, key=lambda place: added[_key(place)], default=None)


def only_in_head(base: list[Place], head: list[Place]) -> list[Place]:
    known = set(map(_key, base))
    return [place for place in head if _key(place) not in known]


def _key(place: Place) -> object:
    return PurePath(place["file"]).name, place["code"] or place["line"]
