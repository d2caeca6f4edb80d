"""Where each public name is defined, so that it is imported only when it is first used."""

import sys
from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import Any

TOP_LEVEL = {
    "BaggingStudy": "studies.bagging",
    "Between": "universes.sizes",
    "Bootstrap": "crossval.procedures",
    "DynamicSelector": "pretrained.assessor.dynamic_selector",
    "EnsembleOutputs": "ensemble.bagging.outputs",
    "MetaSelector": "pretrained.selector.meta_selector",
    "MetadaskError": "common.errors",
    "MetadaskWarning": "common.errors",
    "PointAssessor": "pretrained.assessor.point_assessor",
    "PointStudy": "studies.points.study",
    "SelfTrainer": "pretrained.assessor.self_training",
    "Study": "studies.selection.study",
    "StudySelector": "analysis.selection.study_selector",
    "TransformStudy": "studies.transform.study",
    "attach": "engine",
    "best_params": "analysis.parameters",
    "compare_classifiers": "report.kinds.classifiers",
    "compare_combiners": "analysis.comparisons",
    "compare_complexity": "analysis.comparisons",
    "compare_procedures": "analysis.selection.procedures",
    "competence": "analysis.competence.domains",
    "complexity": "measures",
    "connect": "engine",
    "drop": "store",
    "evaluate": "analysis.selection.evaluation",
    "evaluate_points": "analysis.points.evaluation",
    "from_frame": "analysis.imports.frame",
    "grid": "crossval.grid",
    "load_model": "pretrained.selector.saved_pipeline",
    "merge": "store",
    "open_results": "store",
    "read_aslib": "analysis.imports.aslib",
    "read_failures": "store",
    "read_table": "tables",
    "summarise": "report.kinds",
    "write_report": "report.page",
}

_HOMES = TOP_LEVEL | {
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
    return getattr(import_module(f"metadask.{_HOMES[name]}"), name)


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
