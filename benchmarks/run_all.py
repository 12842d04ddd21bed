"""Run every benchmark in turn, printing its tables. See docs/benchmarks.md for what they need."""

import subprocess
import sys
from pathlib import Path

# image_fold.py trains the literal image network, which needs a GPU to finish in good time.
LEFT_OUT = {"image_fold.py", "harness.py", "rewind.py", "run_all.py", "splits.py"}

if __name__ == "__main__":
    for script in sorted(Path(__file__).parent.glob("*.py")):
        if script.name not in LEFT_OUT:
            print(f"\n## {script.stem}", flush=True)
            subprocess.run([sys.executable, script], check=True)
