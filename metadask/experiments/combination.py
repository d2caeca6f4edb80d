from metadask.experiments.setting import Reproduction, Setting


def bagging(setting: Setting) -> Reproduction:
    raise NotImplementedError


def forest_complexity(setting: Setting) -> Reproduction:
    raise NotImplementedError


def layering(setting: Setting) -> Reproduction:
    raise NotImplementedError
