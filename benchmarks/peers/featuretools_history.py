"""Print the count of Featuretools' features of the earlier loans, and its seconds a loan."""

import sys
import time
from pathlib import Path

import featuretools
import pandas as pd

folder, count = Path(sys.argv[1]), int(sys.argv[2])
loans = pd.read_csv(folder / "loans.csv.gz", parse_dates=["approveddate"]).head(count)
earlier = pd.read_csv(folder / "earlier-loans.csv.gz")
entities = featuretools.EntitySet()
entities.add_dataframe(earlier, "earlier", index="systemloanid", time_index="approveddate")
customers = pd.concat([loans, earlier])[["customerid"]].drop_duplicates()
entities.add_dataframe(customers, "customers", index="customerid")
entities.add_relationship("customers", "customerid", "earlier", "customerid")
cutoffs = loans[["customerid", "approveddate"]].rename(columns={"approveddate": "time"})

started = time.process_time()
matrix, _ = featuretools.dfs(
    entityset=entities, target_dataframe_name="customers", cutoff_time=cutoffs, max_depth=2
)
print(matrix.shape[1], (time.process_time() - started) / count)
