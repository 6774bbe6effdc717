"""Time a pandas crosstab loop: python loop_pandas.py IN.csv COLUMNS. Prints the mean seconds per pair."""

import sys
import time
from itertools import combinations

import pandas as pd
from scipy.stats import chi2_contingency

frame = pd.read_csv(sys.argv[1], usecols=range(int(sys.argv[2])), dtype="category")
pairs = list(combinations(frame, 2))
start = time.perf_counter()
for a, b in pairs:
    chi2_contingency(pd.crosstab(frame[a], frame[b]))
print((time.perf_counter() - start) / len(pairs))
