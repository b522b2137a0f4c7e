"""The public module for input types: shapes, and what narrows, builds and writes their values."""

from invar_python.engine.inputs.annotations import shape_of
from invar_python.engine.inputs.inference import observed_shape
from invar_python.engine.inputs.limits import EACH, constrained
from invar_python.engine.inputs.narrowing import ConditionReader, narrowed_by_checks
from invar_python.engine.inputs.rendering import Renderer
from invar_python.engine.inputs.scope import Scope, Unsupported, optional, stand_in
from invar_python.engine.inputs.shapes import (
    OMITTED,
    Builder,
    Choice,
    Field,
    Many,
    OneOf,
    Record,
    Scalar,
    Shape,
    builder_of,
    has_builder,
)
from invar_python.engine.inputs.steering import strategies_of, strategy_shape

__all__ = [
    "EACH",
    "OMITTED",
    "Builder",
    "Choice",
    "ConditionReader",
    "Field",
    "Many",
    "OneOf",
    "Record",
    "Renderer",
    "Scalar",
    "Scope",
    "Shape",
    "Unsupported",
    "builder_of",
    "constrained",
    "has_builder",
    "narrowed_by_checks",
    "observed_shape",
    "optional",
    "shape_of",
    "stand_in",
    "strategies_of",
    "strategy_shape",
]
