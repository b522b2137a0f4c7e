"""The Markdown tools' part of the instructions for coding agents."""


def text() -> str:
    return """\
## Markdown, by section

```sh
invar doc toc README.md                               # sections and their paths
invar doc read README.md install
invar doc replace README.md install --content new.md  # --preview shows the diff
```
"""
