"""The enrolled people's templates, of which only the last few to be used are in memory."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping

from facelatch.matching.template import Template

ReadTemplate = Callable[[str], bytes | None]
_MOST_HELD = 1000


class TemplateCache(Mapping[str, Template]):
    """With no store to `read` from, it holds them all. Someone who has just been erased from the
    store still counts, but has no template: ask with `get`."""

    def __init__(self, unpack: Callable[[bytes], Template], read: ReadTemplate | None) -> None:
        self._unpack, self._read = unpack, read
        self._people: dict[str, None] = {}
        self._held: OrderedDict[str, Template] = OrderedDict()

    def change(self, leaving: Iterable[str], coming: Mapping[str, bytes]) -> None:
        for person_id in self._people.keys() & {*leaving, *coming}:
            del self._people[person_id]
            self._held.pop(person_id, None)
        self._people |= dict.fromkeys(coming)
        if self._read is None:
            self._held.update((one, self._unpack(packed)) for one, packed in coming.items())

    def __getitem__(self, person_id: str) -> Template:
        if person_id not in self._held:
            packed = self._read(person_id) if self._read and person_id in self else None
            if packed is None:
                raise KeyError(person_id)
            self._held[person_id] = self._unpack(packed)
            if len(self._held) > _MOST_HELD:
                self._held.popitem(last=False)
        self._held.move_to_end(person_id)
        return self._held[person_id]

    def __contains__(self, person_id: object) -> bool:
        return person_id in self._people

    def __iter__(self) -> Iterator[str]:
        return iter(self._people)

    def __len__(self) -> int:
        return len(self._people)
