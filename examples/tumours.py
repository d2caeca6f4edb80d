"""Write two tables into the current folder, from the breast cancer data of scikit-learn."""

from sklearn.datasets import load_breast_cancer

cancer = load_breast_cancer(as_frame=True)
table = cancer.data.filter(like="mean ").rename_axis("id")
table["diagnosis"] = cancer.target.map({0: "malignant", 1: "benign"})
table = table.sample(105, random_state=0)
table[:100].to_csv("tumours.csv", index=False)
table[100:].drop(columns="diagnosis").to_csv("new.csv")
