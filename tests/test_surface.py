"""The names that programs may rely on. Add to these lists; never take from them."""

import inspect
import re

import pytest

import metadask as md
from metadask.cli.group import main

NAMES = """
    BaggingStudy Between DynamicSelector EnsembleOutputs MetaSelector MetadaskError MetadaskWarning
    PointAssessor PointStudy SelfTrainer Study StudySelector TransformStudy classifiers
    compare_combiners compare_complexity competence complexity connect evaluate evaluate_points
    load_model measures open_results plots read_failures read_table selectors summarise universes
    write_report
"""
COMMANDS = """
    assess cancel describe evaluate export list predict report reproduce run select status train
    verify
"""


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
