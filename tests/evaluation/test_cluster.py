"""A real scheduler and two worker processes, on loopback."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from distributed import Client

import obligor
from obligor.scoring.model_file import model_bytes
from obligor.simulation.history import simulate_history


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    contact = folder / "scheduler.json"

    def start(role, *options):
        command = [sys.executable, "-m", "dask", role, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", contact, *options]
        return subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", "0")]
    workers = {
        name: start("worker", "--nthreads", "1", "--no-nanny", "--name", name) for name in "ab"
    }
    processes += workers.values()
    try:
        with Client(scheduler_file=str(contact), timeout=90, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
            yield json.loads(contact.read_text())["address"], client, workers
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_folder_of_parts_scores_as_it_does_locally(cluster, blend_run, applications, tmp_path):
    applications[:700].write_csv(tmp_path / "part-1.csv")
    applications[700:].write_parquet(tmp_path / "part-2.parquet")
    model = blend_run[0].model
    assert model.predict(tmp_path, cluster=cluster[0]).equals(model.predict(applications))


def test_related_tables_reach_the_workers_and_their_notices_the_user(cluster, tmp_path, caplog):
    released = Path(__file__).parents[1] / "scoring" / "released" / "2"
    model, history = obligor.load(released / "related.obligor"), simulate_history(200, seed=1)
    parts, table = [tmp_path / "1.csv", tmp_path / "2.csv"], tmp_path / "instalments.csv"
    for path, part in zip(parts, history.tape.iter_slices(100), strict=True):
        part.write_csv(path)
    history.related["instalments"].write_csv(table)
    scores = model.predict(parts, related=table, cluster=cluster[0])
    assert "of 100 loans have no known row in 'instalments'" in caplog.text
    assert scores.equals(model.predict(parts, related=table))


def test_training_gives_the_local_model_though_a_worker_is_killed(cluster, applications):
    address, client, workers = cluster
    options = {"target": "status", "effort": "quick", "models": "logistic,forest,blend", "folds": 6}
    with ThreadPoolExecutor(1) as pool:
        remote = pool.submit(obligor.train, applications, cluster=address, **options)
        while not (busy := [worker for worker, tasks in client.processing().items() if tasks]):
            assert not remote.done(), remote.result()
            time.sleep(0.005)
        workers[client.scheduler_info()["workers"][busy[0]]["name"]].kill()
    local = obligor.train(applications, **options)
    assert len(client.scheduler_info()["workers"]) == 1
    assert model_bytes(remote.result().model) == model_bytes(local.model)
    assert (
        remote.result()
        .comparison.table.drop("seconds")
        .equals(local.comparison.table.drop("seconds"))
    )
