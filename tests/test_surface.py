"""The names that programs may rely on. Add to these lists; never take from them."""

import inspect
import re
import subprocess
import sys
from importlib import import_module

import pytest

import metadask as md
from metadask.cli import main

NAMES = """
    BaggingStudy Between Bootstrap DynamicSelector EnsembleOutputs MetaEnsemble MetaSelector
    MetadaskError MetadaskWarning PointAssessor PointStudy SelfTrainer Study StudySelector
    TransformStudy attach best_params classifiers compare_classifiers compare_combiners
    compare_complexity
    compare_procedures competence complexity connect drop evaluate evaluate_points from_frame grid
    load_model measures merge meta_table open_results plots read_aslib read_failures read_table
    selectors summarise universes write_report
"""
COMMANDS = """
    assess cancel compare compile describe drop evaluate export fit list merge predict report
    reproduce run select status train verify
"""
EXPORTS = {
    "selection": "Between MetaSelector Study StudySelector evaluate load_model",
    "points": "DynamicSelector PointAssessor PointStudy SelfTrainer audit_labels evaluate_points",
    "combination": """
        BaggingStudy Competence EnsembleOutputs TransformStudy compare_combiners compare_complexity
        competence
    """,
    "tables": """
        Coded OpenML Plan Preprocessor Rows Table bundled_tables check_target code_columns fit_plan
        load_tables prepare_folds read_rows read_table spreadsheet_safe
    """,
    "engine": "Address AssetReader BaseStudy Cell Estimate Job Run connect",
    "cli.options": "run_options",
    "cli.study_file": "read_study",
}


def test_the_public_names_and_commands():
    assert md.__all__ == NAMES.split()
    assert sorted(main.commands) == COMMANDS.split()


@pytest.mark.parametrize("name", md.__all__)
def test_a_public_name_is_documented_with_its_own_parameters(name):
    public = getattr(md, name)
    doc = inspect.getdoc(public)
    assert doc
    section = re.search(r"Parameters\n-+\n(.*?)(\n\n\w+\n-+\n|\Z)", doc, re.DOTALL)
    if section:
        heads = re.findall(r"^\**(\w+(?:, \w+)*)(?: :|$)", section[1], re.MULTILINE)
        documented = {word for head in heads for word in head.split(", ")}
        assert documented == set(inspect.signature(public).parameters)


@pytest.mark.parametrize("package", EXPORTS)
def test_what_a_package_exported_imports_in_every_form(package):
    module = import_module(f"metadask.{package}")
    for name in EXPORTS[package].split():
        exported = getattr(module, name)
        assert name in dir(module)
        if name in md.__all__:
            assert exported is getattr(md, name)
        for program in [
            f"from metadask.{package} import {name} as found",
            f"from metadask.{package} import *; found = {name}",
            f"import metadask.{package}; found = metadask.{package}.{name}",
            f"import metadask.{package} as package; found = package.{name}",
            "from {} import {} as package; found = package.{}".format(
                *module.__name__.rsplit(".", 1), name
            ),
        ]:
            namespace = {}
            exec(program, namespace)
            assert namespace["found"] is exported, program
    assert not hasattr(module, "absent")


@pytest.mark.parametrize("package", ["selection", "points", "combination"])
def test_a_former_package_can_be_the_first_import(package):
    subprocess.run([sys.executable, "-c", f"import metadask.{package}"], check=True)
