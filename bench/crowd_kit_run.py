"""The peer of `crowdfuse run`: reads, fits and writes once. It prints the seconds that took."""

import sys
import time

import pandas as pd
from crowdkit.aggregation import DawidSkene

began = time.perf_counter()
model = DawidSkene().fit(pd.read_csv(sys.argv[1]).rename(columns={"item": "task"}))
model.probas_.assign(label=model.labels_).to_csv(sys.argv[2])
print(time.perf_counter() - began)
