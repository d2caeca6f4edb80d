"""What a study computes and stores.

A kind of study is a `SampledStudy`, which checks its own options, and a `StudyJob`, which declares
its variables and fills them for one dataset. Both take their datasets from a `Sampling`.
"""
