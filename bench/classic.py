"""C4.5 and PART beside Weka's jar, and C4.5 beside scikit-learn's full tree.

    python bench/classic.py DATA_FOLDER JAR_FOLDER [c45] [part] [continuous]

DATA_FOLDER has large/adult.arff.gz and the others. The jars are in weka/lib of the python-weka-wrapper3 package.
"""

import re
import resource
import statistics
import subprocess
import sys
import timeit
from functools import partial
from pathlib import Path

import workloads
from sklearn.tree import DecisionTreeClassifier

from fasttree import C45Classifier, PARTClassifier, read_table

RACES = {"c45": (C45Classifier, "trees.J48", 9), "part": (PARTClassifier, "rules.PART", 3)}


def race_weka(work, data_folder, jar_folder):
    learner, scheme, n_repeats = RACES[work]
    for name in ("adult", "connect-4", "letter"):
        path = Path(data_folder) / "large" / f"{name}.arff.gz"
        command = ["java", "-cp", str(Path(jar_folder) / "*"), f"weka.classifiers.{scheme}", "-t", str(path), "-no-cv"]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        theirs = float(re.search(r"Time taken to build model: ([\d.]+)", report)[1])
        n_leaves = int(re.search(r"Number of (?:Leaves|Rules)\s*:\s*(\d+)", report)[1])
        frame, model = read_table(path), learner()
        fit = partial(model.fit, frame.iloc[:, :-1], frame.iloc[:, -1])
        ours = statistics.median(timeit.repeat(fit, number=1, repeat=n_repeats))
        sizes = f"leaves {model.get_n_leaves():,} / {n_leaves:,}"
        print(f"{work} on {name}: {ours:.3f} s, Weka {theirs:.2f} s, {theirs / ours:.1f}x; {sizes}", flush=True)


def race_scikit_learn():
    data = workloads.continuous()
    for model in (C45Classifier(), DecisionTreeClassifier(random_state=0)):
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        seconds = timeit.timeit(partial(model.fit, data.X, data.y), number=1)
        grown = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 / data.X.nbytes
        score = model.score(data.X_test, data.y_test)
        print(f"{model}: {seconds:.1f} s, accuracy {score:.2%}, peak memory up {grown:.1f}x the input", flush=True)


if __name__ == "__main__":
    for work in sys.argv[3:] or [*RACES, "continuous"]:
        race_weka(work, *sys.argv[1:3]) if work in RACES else race_scikit_learn()
