from typing import List
from icontract import DBC, ensure, require


class Entry(DBC):
    pass


class File(Entry):
    @require(lambda size: size >= 0)
    def __init__(self, size: int) -> None:
        self.size = size


class Folder(Entry):
    def __init__(self, entries: List[Entry]) -> None:
        self.entries = entries


def total(entry: Entry) -> int:
    return entry.size if isinstance(entry, File) else sum(map(total, entry.entries))


@ensure(lambda folder, result: result[-1] == total(folder))
def folder_sizes(folder: Folder) -> List[int]:
    sizes: List[int] = []
    own = 0
    for entry in folder.entries:
        if isinstance(entry, Folder):
            inner = folder_sizes(entry)
            sizes += inner
            own += inner[-1]  # bug: own += sum(inner)
        else:
            own += entry.size
    return [*sizes, own]
