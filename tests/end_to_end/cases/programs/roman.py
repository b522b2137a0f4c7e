import re
from invar_runtime import post, pre

VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}


class Roman(str):
    @pre(lambda text: text != "" and re.match(r"M{0,3}(CM|CD|D?C{0,3})(XC|XL|L?X{0,3})(IX|IV|V?I{0,3})\Z", text))
    def __new__(cls, text: str) -> "Roman":
        return super().__new__(cls, text)

    @post(lambda result, self: 1 <= result <= 3999 and (result % 10 == 9) == self.endswith("IX"))
    def value(self) -> int:
        total = 0
        for at, letter in enumerate(self):
            rest = self[at + 1 : at + 2]  # bug: rest = self[at + 1 : at + 2] if self.rfind(letter) == at else ""
            total += -VALUES[letter] if rest and VALUES[rest] > VALUES[letter] else VALUES[letter]
        return total
