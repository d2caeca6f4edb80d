from metadask.experiments.setting import Reproduction, Setting


def points(setting: Setting) -> Reproduction:
    raise NotImplementedError
