from metadask.experiments.setting import Reproduction, Setting


def open_question(setting: Setting) -> Reproduction:
    raise NotImplementedError
