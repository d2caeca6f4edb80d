"""Draw the README's picture: python docs/images/meta_space.py"""

from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
from PIL import Image

import metadask as md

if __name__ == "__main__":
    figure, (left, right) = plt.subplots(1, 2, figsize=(8.6, 4.6), layout="constrained")
    study = md.Study("gaussian-banana", ["nearest_mean", "1nn"], n_train=[10, 20, 50, 100])
    with TemporaryDirectory() as folder:
        results = study.run(Path(folder) / "study.zarr")
        md.plots.meta_space(results, selector="lda", n_train=50, ax=left)
        md.plots.selection_error(md.evaluate(results, ["cv", "lda"]), ax=right)
    left.set_title("1,000 datasets of 50 rows")
    right.set_title("A learned selector against cross-validation")
    path = Path(__file__).with_suffix(".png")
    figure.savefig(path, dpi=110)
    Image.open(path).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(path)
