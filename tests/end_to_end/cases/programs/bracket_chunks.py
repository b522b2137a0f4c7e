import deal

CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


@deal.pre(lambda line: set(line) <= set("()[]{}<>"))
@deal.post(lambda result: result == "" or result in ")]}>")
def first_illegal(line: str) -> str:
    expected: list[str] = []
    for letter in line:
        if letter in CLOSERS:
            expected.append(CLOSERS[letter])
        elif not expected or expected.pop() != letter:  # bug: elif letter == line[0] or expected.pop() != letter:
            return letter
    return ""
