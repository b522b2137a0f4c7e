"""The public module for searchers and audits: the search, its subject, and the shapes of its inputs."""

from invar_python.calling.behaviour import Behaviour
from invar_python.calling.callee import NotCallable, Skipped
from invar_python.calling.completion import layers_of
from invar_python.calling.subject import Subject, plain_subject_of
from invar_python.calling.wording import abridged, attributes_of, shown, without_addresses
from invar_python.confinement.isolation import CopyFailed, run_in_copy
from invar_python.confinement.ownership import is_project_file
from invar_python.confinement.usage import unwatched
from invar_python.contracts.clauses import AnyOf, LibraryClause, as_call, written_decorators
from invar_python.contracts.condition import Fault
from invar_python.contracts.laws.binding import BoundLaw
from invar_python.contracts.laws.condition import LawBroken
from invar_python.contracts.library_examples import library_examples
from invar_python.contracts.readers import Breach, ContractReader, breach_of, note_violation
from invar_python.contracts.sequences.job import sequences_of
from invar_python.contracts.subject import ContractSubject, subject_of
from invar_python.contracts.target import NoContract
from invar_python.engine.candidate import Candidate
from invar_python.engine.confined import Confinement
from invar_python.engine.inputs.recipes import decode, encode, recipe_or_none
from invar_python.engine.inputs.shapes import (
    Choice,
    Field,
    Many,
    OneOf,
    Path,
    Recipe,
    Record,
    Scalar,
    Shape,
    replaced,
    shapes_in,
    walk,
)
from invar_python.engine.inputs.shrinking import shrunk
from invar_python.engine.search import Effort, Search, SearchOver
from invar_python.engine.searchers import load_searchers
from invar_python.engine.trials import Trial, Verdict
from invar_python.jobs import Budget

__all__ = [
    "AnyOf",
    "Behaviour",
    "BoundLaw",
    "Breach",
    "Budget",
    "Candidate",
    "Choice",
    "Confinement",
    "ContractReader",
    "ContractSubject",
    "CopyFailed",
    "Effort",
    "Fault",
    "Field",
    "LawBroken",
    "LibraryClause",
    "Many",
    "NoContract",
    "NotCallable",
    "OneOf",
    "Path",
    "Recipe",
    "Record",
    "Scalar",
    "Search",
    "SearchOver",
    "Shape",
    "Skipped",
    "Subject",
    "Trial",
    "Verdict",
    "abridged",
    "as_call",
    "attributes_of",
    "breach_of",
    "decode",
    "encode",
    "is_project_file",
    "layers_of",
    "library_examples",
    "load_searchers",
    "note_violation",
    "plain_subject_of",
    "recipe_or_none",
    "replaced",
    "run_in_copy",
    "sequences_of",
    "shapes_in",
    "shown",
    "shrunk",
    "subject_of",
    "unwatched",
    "walk",
    "without_addresses",
    "written_decorators",
]
