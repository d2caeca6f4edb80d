"""Where each public name is defined, so that it is imported only when it is first used."""

import sys
from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import Any

TOP_LEVEL = {
    "BaggingStudy": "studies.bagging",
    "Between": "universes.sizes",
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
    "compare_combiners": "analysis.comparisons",
    "compare_complexity": "analysis.comparisons",
    "competence": "analysis.competence",
    "complexity": "measures",
    "connect": "engine",
    "evaluate": "analysis.selection.evaluation",
    "evaluate_points": "analysis.points.evaluation",
    "load_model": "pretrained.selector.saved_pipeline",
    "open_results": "store",
    "read_failures": "store",
    "read_table": "tables",
    "summarise": "report",
    "write_report": "report",
}

_HOMES = TOP_LEVEL | {
    "Competence": "analysis.competence",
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


class _FormerPackage(ModuleType):
    def __init__(self, name: str, exported: list[str]) -> None:
        super().__init__(f"metadask.{name}", "Names that are now defined elsewhere in metadask.")
        self.__all__ = exported

    def __getattr__(self, name: str) -> Any:
        if name not in self.__all__:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return load(name)

    def __dir__(self) -> list[str]:
        return self.__all__


def forward_former_packages() -> Mapping[str, ModuleType]:
    packages = {name: _FormerPackage(name, text.split()) for name, text in FORMER_PACKAGES.items()}
    sys.modules.update({package.__name__: package for package in packages.values()})
    return packages
