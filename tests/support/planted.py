"""Programs that are correct as written. A trailing `# bug: LINE` gives the line that plants a bug."""

import re

_MARKED = re.compile(r"^( *)\S.*?  # bug: (.*)$", re.MULTILINE)


def repaired_and_buggy(folder):
    """Both versions of each program in the folder, as the files of a project."""
    files = {}
    for program in sorted(folder.glob("*.py")):
        text = program.read_text()
        buggy, count = _MARKED.subn(r"\1\2", text)
        assert count, f"{program.name} has no planted bug"
        files[f"repaired/{program.name}"] = _MARKED.sub(lambda line: line[0].partition("  # bug: ")[0], text)
        files[f"buggy/{program.name}"] = buggy
    return files
