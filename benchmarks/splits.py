"""Write the train and test files that obligor and its peers all receive."""

import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split

TARGET = "defaulted"
WORK = Path(__file__).parent / "work"
SMALL_SETS = ("german", "hmeq")
SETS = (*SMALL_SETS, "taiwan", "give-me-some-credit", "lendingclub-2007", "lendingclub-2018")

# Tuning may look at the development splits only; figures come from the fresh ones.
SEEDS = {"development": (0, 1, 2), "fresh": (101, 102, 103)}
TEST_WINDOWS = {"development": ("2011-01-01", "2011-07-01"), "fresh": ("2011-07-01", "2012-01-01")}

ORIGINATION_2007 = """
loan_amnt funded_amnt funded_amnt_inv term int_rate installment grade sub_grade emp_length
home_ownership annual_inc verification_status purpose addr_state dti delinq_2yrs fico_range_low
fico_range_high inq_last_6mths mths_since_last_delinq mths_since_last_record open_acc pub_rec
revol_bal revol_util total_acc acc_now_delinq delinq_amnt pub_rec_bankruptcies tax_liens
""".split()
UNUSED_2018 = """
id issue_d total_rec_late_fee last_pymnt_amnt last_pymnt_amnt.1 grade.1 sub_grade.1 emp_title
title zip_code
""".split()


@dataclass(frozen=True)
class Split:
    """One set's training and test files."""

    dataset: str
    folder: Path

    @property
    def train(self) -> Path:
        return self.folder / "train.csv"

    @property
    def test(self) -> Path:
        return self.folder / "test.csv"

    def columns(self) -> list[str]:
        """Return the columns that every contender is given."""
        return pd.read_csv(self.train, nrows=0).columns.drop(TARGET).tolist()

    def train_options(self) -> list[object]:
        """Return the arguments that make ``obligor train`` use just these loans and columns."""
        keep = [f"--keep={column}" for column in self.columns()]
        return [self.train, "--target", TARGET, "--test", self.test, *keep]


def data_folder() -> Path:
    """Return the folder of public tapes."""
    if "OBLIGOR_DATA" not in os.environ:
        raise SystemExit("Set OBLIGOR_DATA to the folder of public tapes; see docs/benchmarks.md.")
    return Path(os.environ["OBLIGOR_DATA"])


def load(dataset: str) -> pd.DataFrame:
    """Return a set's application columns and its 0/1 outcome."""
    data = data_folder()
    if dataset == "german":
        loans = pd.read_csv(data / "german/credit.csv", keep_default_na=False)
        outcome = loans.pop("default") == "yes"
    elif dataset == "hmeq":
        loans = pd.read_csv(data / "other/hmeq.csv")
        outcome = loans.pop("BAD")
    elif dataset == "taiwan":
        loans = pd.read_csv(data / "taiwan/taiwan.csv").drop(columns="ID")
        outcome = loans.pop("default_payment_next_month")
    elif dataset == "give-me-some-credit":
        loans = pd.read_csv(data / "other/give-me-some-credit.csv.gz", index_col=0)
        outcome = loans.pop("SeriousDlqin2yrs")
    elif dataset == "lendingclub-2018":
        loans = pd.read_csv(data / "lendingclub/loans-2018.csv.gz").drop(columns=UNUSED_2018)
        outcome = loans.pop("loan_status")
    else:
        tape = pd.read_csv(data / "lendingclub/loans-2007-2011.csv.gz", low_memory=False)
        issued = pd.to_datetime(tape["issue_d"])
        history = (issued - pd.to_datetime(tape["earliest_cr_line"])).dt.days / 30.4375
        loans = tape[ORIGINATION_2007].assign(history_months=history.round(), issued=issued)
        outcome = tape["loan_status"].str.contains("Charged Off")
    return loans.assign(**{TARGET: outcome.astype(int)})


def write_splits(dataset: str, purpose: str, work: Path) -> list[Split]:
    """Write a set's splits under ``work``: 70:30 and stratified, or by time where dated."""
    loans = load(dataset)
    splits = []
    for seed in SEEDS[purpose][: None if dataset in SMALL_SETS else 1]:
        if "issued" in loans:
            start, end = TEST_WINDOWS[purpose]
            issued = loans.pop("issued")
            train, test = loans[issued < start], loans[(issued >= start) & (issued < end)]
        else:
            train, test = train_test_split(
                loans, test_size=0.3, stratify=loans[TARGET], random_state=seed
            )
        split = Split(dataset, work / purpose / f"{dataset}-{seed}")
        split.folder.mkdir(parents=True, exist_ok=True)
        train.to_csv(split.train, index=False)
        test.to_csv(split.test, index=False)
        splits.append(split)
    return splits
