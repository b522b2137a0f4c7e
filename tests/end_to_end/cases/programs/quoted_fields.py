from invar_runtime import post, raises


def joined(fields: list[str]) -> str:
    return ",".join('"' + field.replace('"', '""') + '"' for field in fields)


@raises(ValueError)
@post(lambda result, line: joined(result) == line)
def split_quoted(line: str) -> list[str]:
    fields, at = [], 0
    while at < len(line):
        if line[at] != '"':
            raise ValueError("a field must be quoted")
        end = line.index('"', at + 1)
        while line[end + 1 : end + 2] == '"':
            end = line.index('"', end + 2)
        fields.append(line[at + 1 : end].replace('""', '"'))  # bug: fields.append(line[at : end + 1].strip('"').replace('""', '"'))
        if line[end + 1 :] and (line[end + 1] != "," or not line[end + 2 :]):
            raise ValueError("a comma and a field must follow")
        at = end + 2
    return fields
