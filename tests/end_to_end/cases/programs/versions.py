import re
from invar_runtime import post, pre

NUMBER = "(0|[1-9][0-9]*)"
VERSION = re.compile(rf"{NUMBER}\.{NUMBER}\.{NUMBER}")


class Version(str):
    @pre(lambda text: VERSION.fullmatch(text) is not None)
    def __new__(cls, text: str) -> "Version":
        return str.__new__(cls, text)


def parts(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


@post(lambda result, version: parts(result) == [parts(version)[0], parts(version)[1] + 1, 0])
def next_minor(version: Version) -> Version:
    major, minor, _ = version.split(".")
    return Version(f"{major}.{int(minor) + 1}.0")  # bug: return Version(f"{major}.{minor}.0".replace(f".{minor}", f".{int(minor) + 1}"))
