"""Model-written classes whose invariants are written with deal and icontract."""

import deal
import icontract


@deal.inv(lambda self: self.likes >= 0)
class BadDeal:
    def __init__(self) -> None:
        self.likes = 1

    def unlike(self) -> None:
        self.likes -= 1


@deal.inv(lambda self: self.likes >= 0)
class GoodDeal:
    def __init__(self) -> None:
        self.likes = 1

    def unlike(self) -> None:
        self.likes = max(0, self.likes - 1)


@icontract.invariant(lambda self: len(set(self.names)) == len(self.names))
class GoodNames(icontract.DBC):
    def __init__(self) -> None:
        self.names: list[str] = []

    @icontract.require(lambda self, name: name not in self.names)
    def add(self, name: str) -> None:
        self.names.append(name)


class BadNames(GoodNames):
    def add_guest(self) -> None:
        self.names.append("guest")
