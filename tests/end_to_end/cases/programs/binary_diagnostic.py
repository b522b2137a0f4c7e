import deal


@deal.pre(lambda report: len(report) >= 1 and len(set(report)) == len(report))
@deal.pre(lambda report: all(len(line) == 5 and all(c in "01" for c in line) for line in report))
@deal.ensure(lambda report, result: result in report)
def scrubber_rating(report: list[str]) -> str:
    left = list(report)
    for position in range(5):
        if len(left) == 1:
            break
        zeros = [line for line in left if line[position] == "0"]
        ones = [line for line in left if line[position] == "1"]
        left = min(zeros, ones, key=len) or left  # bug: left = min(zeros, ones, key=len)
    return left[0]
