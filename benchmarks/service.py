"""The scoring service under 32 clients on loopback, each sending one loan at a time."""

import http.client
import json
import re
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import psutil
from harness import OBLIGOR, print_table
from splits import data_folder

import obligor

CLIENTS, REQUESTS_EACH = 32, 200


def client(port: int, bodies: list[str]) -> list[tuple[float, int]]:
    """Send the loans in turn on one connection, and return each answer's seconds and status."""
    connection, answers = http.client.HTTPConnection("127.0.0.1", port, timeout=60), []
    for body in bodies:
        started = time.perf_counter()
        connection.request("POST", "/score", body.encode(), {"Content-Type": "application/json"})
        response = connection.getresponse()
        response.read()
        answers.append((time.perf_counter() - started, response.status))
    connection.close()
    return answers


def load_test(name: str) -> list[object]:
    """Train a model on the 2007-2011 tape, serve it, and measure a round after a warming one."""
    with tempfile.TemporaryDirectory() as out, ThreadPoolExecutor(CLIENTS) as pool:
        result = obligor.train(
            data_folder() / "lendingclub/loans-2007-2011.csv.gz", models=name, out=out
        )
        loans = result.split.test.table[list(result.model.rules.columns)].head(
            CLIENTS * REQUESTS_EACH
        )
        bodies = [json.dumps(loan, default=str) for loan in loans.to_dicts()]
        shares = [bodies[start::CLIENTS] for start in range(CLIENTS)]
        command = [*OBLIGOR, "serve", f"{out}/model.obligor", "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                send = partial(client, int(re.search(r":(\d+)", server.stderr.readline())[1]))
                memory = psutil.Process(server.pid).memory_info
                list(pool.map(send, (share[:30] for share in shares)))
                before, started = memory().rss, time.perf_counter()
                seconds, statuses = np.concatenate(list(pool.map(send, shares))).T
                rate, growth = len(bodies) / (time.perf_counter() - started), memory().rss - before
            finally:
                server.terminate()
    median, worst = 1000 * np.quantile(seconds, [0.5, 0.99])
    errors = np.count_nonzero(statuses != 200)
    return [name, f"{rate:.0f}", f"{median:.0f}", f"{worst:.0f}", errors, f"{growth / 1e6:+.1f}"]


if __name__ == "__main__":
    print_table(
        ["Model", "Requests a second", "Median, ms", "99th percentile, ms", "Errors", "Memory, MB"],
        map(load_test, ("scorecard", "blend")),
    )
