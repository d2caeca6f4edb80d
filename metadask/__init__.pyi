# The public names. Editors and type checkers read this file, and so does __init__.py.

from . import classifiers as classifiers
from . import measures as measures
from . import plots as plots
from . import selectors as selectors
from . import universes as universes
from .analysis.comparisons import compare_combiners as compare_combiners
from .analysis.comparisons import compare_complexity as compare_complexity
from .analysis.competence.domains import competence as competence
from .analysis.imports.aslib import read_aslib as read_aslib
from .analysis.imports.frame import from_frame as from_frame
from .analysis.parameters import best_params as best_params
from .analysis.points.evaluation import evaluate_points as evaluate_points
from .analysis.selection.evaluation import evaluate as evaluate
from .analysis.selection.meta_table import meta_table as meta_table
from .analysis.selection.procedures import compare_procedures as compare_procedures
from .analysis.selection.study_selector import StudySelector as StudySelector
from .common.errors import MetadaskError as MetadaskError
from .common.errors import MetadaskWarning as MetadaskWarning
from .crossval.grid import grid as grid
from .crossval.procedures import Bootstrap as Bootstrap
from .engine import attach as attach
from .engine import connect as connect
from .ensemble.bagging.outputs import EnsembleOutputs as EnsembleOutputs
from .measures import complexity as complexity
from .pretrained.assessor.dynamic_selector import DynamicSelector as DynamicSelector
from .pretrained.assessor.point_assessor import PointAssessor as PointAssessor
from .pretrained.assessor.self_training import SelfTrainer as SelfTrainer
from .pretrained.loading import load_model as load_model
from .pretrained.meta_ensemble.estimator import MetaEnsemble as MetaEnsemble
from .pretrained.selector.meta_selector import MetaSelector as MetaSelector
from .report.kinds import summarise as summarise
from .report.kinds.classifiers import compare_classifiers as compare_classifiers
from .report.page import write_report as write_report
from .store import drop as drop
from .store import merge as merge
from .store import open_results as open_results
from .store import read_failures as read_failures
from .studies.bagging import BaggingStudy as BaggingStudy
from .studies.points.study import PointStudy as PointStudy
from .studies.selection.study import Study as Study
from .studies.transform.study import TransformStudy as TransformStudy
from .tables import read_table as read_table
from .universes.sizes import Between as Between

__version__: str
