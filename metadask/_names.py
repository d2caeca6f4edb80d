"""Names that programs import from another place than the one that defines them."""

import sys
from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import Any

# Public names that are not at the top level.
_HOMES = {
    "Competence": "analysis.competence.domains",
    "audit_labels": "pretrained.assessor.audit",
    "stability": "analysis.stability",
}

# Packages of release 1. Programs import from them, so their names are forwarded.
FORMER_PACKAGES = {
    "selection": "Between MetaSelector Study StudySelector evaluate load_model",
    "points": "DynamicSelector PointAssessor PointStudy SelfTrainer audit_labels evaluate_points",
    "combination": "BaggingStudy Competence EnsembleOutputs TransformStudy compare_combiners "
    "compare_complexity competence",
}


def load(name: str) -> Any:
    home = f"metadask.{_HOMES[name]}" if name in _HOMES else "metadask"
    return getattr(import_module(home), name)


def _former_package(name: str, exported: list[str]) -> ModuleType:
    def find(attribute: str) -> Any:
        if attribute not in exported:
            raise AttributeError(f"module 'metadask.{name}' has no attribute {attribute!r}")
        return load(attribute)

    package = ModuleType(f"metadask.{name}", "Names that are now defined elsewhere in metadask.")
    vars(package).update(__all__=exported, __getattr__=find, __dir__=exported.copy)
    return sys.modules.setdefault(package.__name__, package)


def forward_former_packages() -> Mapping[str, ModuleType]:
    return {name: _former_package(name, text.split()) for name, text in FORMER_PACKAGES.items()}
