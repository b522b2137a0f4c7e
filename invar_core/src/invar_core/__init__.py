"""The Invar plugin host: what a plugin, or a program that drives Invar, imports."""

from typing import TYPE_CHECKING

from invar_core.lazy import lazy_exports

if TYPE_CHECKING:
    from invar_core.annotations import read_annotations, read_signature
    from invar_core.cache import Cache, digest
    from invar_core.context import Context
    from invar_core.conversion import structure, unstructure
    from invar_core.descriptors import (
        AgentAdapter,
        CheckPart,
        Comparer,
        Effect,
        ExecutorFactory,
        InvariantBackend,
        Operation,
        ProtocolPart,
        Reporter,
        Rule,
        SettingsTable,
        Verifier,
    )
    from invar_core.environment import environment_with
    from invar_core.errors import (
        InvarError,
        OperationError,
        UsageError,
        as_invar_error,
        describe_exception,
        load_all,
        log_traceback,
        nearest,
    )
    from invar_core.files import read_text, read_versioned_json, write_atomically
    from invar_core.fingerprints import code_fingerprint, environment_fingerprint
    from invar_core.freshness import LoadedCode
    from invar_core.hookspecs import hookimpl, hookspec
    from invar_core.kernel import Kernel
    from invar_core.lazy import reference_to, resolve
    from invar_core.locking import locked
    from invar_core.masking import Masker
    from invar_core.parameters import parameter
    from invar_core.plain import from_plain, to_plain
    from invar_core.report import (
        Check,
        Issue,
        Location,
        Metric,
        Remediation,
        Report,
        Series,
        Table,
        Transcript,
        TranscriptStep,
    )
    from invar_core.reporters.lines import printable
    from invar_core.secrets import names_a_secret
    from invar_core.settings import find_root
    from invar_core.shards import Division, Shard
    from invar_core.vocabulary import Basis, Outcome, Severity, Status
    from invar_core.withdrawal import withdraw_report
    from invar_core.workers.backlog import Backlog
    from invar_core.workers.jobs import Executor, Job, JobEnd, JobResult
    from invar_core.workers.lifeline import end_with_host
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "annotations": ["read_annotations", "read_signature"],
            "cache": ["Cache", "digest"],
            "context": ["Context"],
            "conversion": ["structure", "unstructure"],
            "descriptors": [
                "AgentAdapter",
                "CheckPart",
                "Comparer",
                "Effect",
                "ExecutorFactory",
                "InvariantBackend",
                "Operation",
                "ProtocolPart",
                "Reporter",
                "Rule",
                "SettingsTable",
                "Verifier",
            ],
            "environment": ["environment_with"],
            "errors": [
                "InvarError",
                "OperationError",
                "UsageError",
                "as_invar_error",
                "describe_exception",
                "load_all",
                "log_traceback",
                "nearest",
            ],
            "files": ["read_text", "read_versioned_json", "write_atomically"],
            "fingerprints": ["code_fingerprint", "environment_fingerprint"],
            "freshness": ["LoadedCode"],
            "hookspecs": ["hookimpl", "hookspec"],
            "kernel": ["Kernel"],
            "lazy": ["reference_to", "resolve"],
            "locking": ["locked"],
            "masking": ["Masker"],
            "parameters": ["parameter"],
            "plain": ["from_plain", "to_plain"],
            "report": [
                "Check",
                "Issue",
                "Location",
                "Metric",
                "Remediation",
                "Report",
                "Series",
                "Table",
                "Transcript",
                "TranscriptStep",
            ],
            "reporters.lines": ["printable"],
            "secrets": ["names_a_secret"],
            "settings": ["find_root"],
            "shards": ["Division", "Shard"],
            "vocabulary": ["Basis", "Outcome", "Severity", "Status"],
            "withdrawal": ["withdraw_report"],
            "workers.backlog": ["Backlog"],
            "workers.jobs": ["Executor", "Job", "JobEnd", "JobResult"],
            "workers.lifeline": ["end_with_host"],
        },
    )

__all__ = [
    "AgentAdapter",
    "Backlog",
    "Basis",
    "Cache",
    "Check",
    "CheckPart",
    "Comparer",
    "Context",
    "Division",
    "Effect",
    "Executor",
    "ExecutorFactory",
    "InvarError",
    "InvariantBackend",
    "Issue",
    "Job",
    "JobEnd",
    "JobResult",
    "Kernel",
    "LoadedCode",
    "Location",
    "Masker",
    "Metric",
    "Operation",
    "OperationError",
    "Outcome",
    "ProtocolPart",
    "Remediation",
    "Report",
    "Reporter",
    "Rule",
    "Series",
    "SettingsTable",
    "Severity",
    "Shard",
    "Status",
    "Table",
    "Transcript",
    "TranscriptStep",
    "UsageError",
    "Verifier",
    "as_invar_error",
    "code_fingerprint",
    "describe_exception",
    "digest",
    "end_with_host",
    "environment_fingerprint",
    "environment_with",
    "find_root",
    "from_plain",
    "hookimpl",
    "hookspec",
    "lazy_exports",
    "load_all",
    "locked",
    "log_traceback",
    "names_a_secret",
    "nearest",
    "parameter",
    "printable",
    "read_annotations",
    "read_signature",
    "read_text",
    "read_versioned_json",
    "reference_to",
    "resolve",
    "structure",
    "to_plain",
    "unstructure",
    "withdraw_report",
    "write_atomically",
]
