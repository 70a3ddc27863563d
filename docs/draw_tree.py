"""Draws the README's picture: `python docs/draw_tree.py`."""

from io import BytesIO
from pathlib import Path

from PIL import Image
from sklearn.datasets import load_breast_cancer

import fasttree

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
model = fasttree.MofNTreeClassifier(max_conditions=5).fit(X, y.map({0: "malignant", 1: "benign"}))
drawing = BytesIO()
fasttree.plot_tree(model).figure.savefig(drawing, format="png", dpi=130)
picture = Image.open(drawing).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)  # a palette keeps the file small
picture.save(Path(__file__).with_name("tree.png"), optimize=True)
