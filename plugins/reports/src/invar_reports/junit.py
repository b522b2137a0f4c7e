"""JUnit XML: a suite for each kind of check, and a test case for each check."""

import math
from collections import Counter, defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from invar_core import Check, Outcome, Report
from invar_reports.findings import NOTHING_CHECKED, Finding, Level, checked_nothing, container_of, from_issue, totals
from invar_reports.plain import describe, extras
from invar_reports.text import clip, one_line, visible

_TAGS = {Outcome.VIOLATED: "failure", Outcome.UNCHECKED: "error", Outcome.SKIPPED: "skipped"}
_MAX_MESSAGE = 500


def render(report: Report, _root: Path) -> str:
    violated = {check.subject for check in report.checks if check.outcome == Outcome.VIOLATED}
    reasons: defaultdict[str, list[Finding]] = defaultdict(list)
    own_cases, advice = [], []
    for finding in map(from_issue, report.issues):
        subject = finding.subject if finding.subject in violated else container_of(finding.subject)
        if finding.level == Level.ERROR and subject in violated:
            reasons[subject].append(finding)
        elif finding.level in (Level.ERROR, Level.WAITING):
            own_cases.append(_finding_case(finding))
        else:
            advice.append(_text(finding))
    if checked_nothing(report):
        own_cases.append(_finding_case(NOTHING_CHECKED))
    if not (report.checks or own_cases):
        # Static rules make no checks, and CI servers refuse a file with no test.
        own_cases.append(_case("run", "files checked"))

    by_kind: defaultdict[str, list[Element]] = defaultdict(list)
    for check in report.checks:
        by_kind[check.kind].append(_check_case(check, reasons[check.subject]))
    by_kind["run"] += own_cases
    document = Element("testsuites", name="invar")
    suites = {kind: _suite(kind, cases) for kind, cases in by_kind.items()}
    verdict = f"{report.status.upper()}. {totals(report)}"
    SubElement(suites["run"], "system-out").text = "\n\n".join([verdict, *advice, *extras(report)])
    document.extend(suites.values())
    _count(document)
    indent(document)
    # Character references keep the file right whatever the encoding of stdout.
    body = tostring(document, encoding="unicode").encode("ascii", "xmlcharrefreplace").decode()
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}'


def _check_case(check: Check, reasons: list[Finding]) -> Element:
    case = _case(check.kind, check.subject, check.seconds)
    if check.outcome == Outcome.HELD:
        SubElement(case, "system-out").text = visible(f"held ({check.basis}) {check.detail}".strip())
    elif check.outcome == Outcome.WARNED:
        SubElement(case, "system-out").text = visible(f"warned {check.detail}".strip())
    elif check.outcome == Outcome.VIOLATED and reasons:
        _problem(case, "failure", reasons[0].code, reasons[0].message, "\n\n".join(map(_text, reasons)))
    else:
        _problem(case, _TAGS[check.outcome], check.outcome, check.detail or check.outcome, visible(check.detail))
    return case


def _finding_case(finding: Finding) -> Element:
    case = _case("run", f"{finding.subject} ({finding.code})")
    _problem(
        case, "failure" if finding.level == Level.ERROR else "error", finding.code, finding.message, _text(finding)
    )
    return case


def _case(kind: str, name: str, seconds: float = 0) -> Element:
    time = f"{seconds if math.isfinite(seconds) else 0:.3f}"
    return Element("testcase", classname=one_line(f"invar.{kind}"), name=one_line(name), time=time)


def _problem(case: Element, tag: str, code: str, message: str, text: str) -> None:
    SubElement(case, tag, type=one_line(code), message=clip(one_line(message), _MAX_MESSAGE)).text = text


def _text(finding: Finding) -> str:
    return one_line(f"{finding.place}: {finding.level} {finding.code}") + "\n" + describe(finding)


def _suite(kind: str, cases: list[Element]) -> Element:
    # Some servers keep one case of each name, which could hide a failure behind a pass.
    seen: Counter[str] = Counter()
    for case in cases:
        name = case.attrib["name"]
        seen[name] += 1
        if seen[name] > 1:
            case.set("name", f"{name} #{seen[name]}")
    suite = Element("testsuite", name=one_line(f"invar.{kind}"))
    suite.extend(cases)
    _count(suite)
    return suite


def _count(parent: Element) -> None:
    tags = Counter(element.tag for element in parent.iter())
    for name, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        parent.set(name, str(tags[tag]))
    parent.set("time", f"{sum(float(case.attrib['time']) for case in parent.iter('testcase')):.3f}")
