"""The manual's recipe for Ray inside Spark, run on a Spark cluster of separate processes."""

import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from unittest import mock

import longtail as lt
from benchmarks import generate
from benchmarks.cluster import isolated
from benchmarks.measure import agree, heading, in_child, row, seconds
from tests.cluster.nodes import OBJECT_STORE, local_spark

_TAGS = {"basket": ["user", "page"], "item": "tag"}
#: One executor of three cores. Ray takes two, and Spark needs the third to read and write parts.
_MASTER = "local-cluster[1,3,1024]"
_NODES = {
    "max_worker_nodes": 2,
    "num_cpus_worker_node": 1,
    "num_gpus_worker_node": 0,
    "object_store_memory_worker_node": OBJECT_STORE,
    "head_node_options": {"include_dashboard": False},
}


def _timed(function, *arguments, **options):
    started = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - started


def _inside_spark(log):
    from ray.util.spark import setup_ray_cluster, shutdown_ray_cluster

    # The executor has this user's home folder, which under the loopback is a temporary one.
    token = [sys.executable, "-m", "ray.scripts.scripts", "get-auth-token", "--generate"]
    subprocess.run(token, check=True, capture_output=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, {"PYSPARK_PYTHON": sys.executable}),
        local_spark({"spark.driver.memory": "2g"}, _MASTER) as spark,
    ):
        frame = spark.read.csv(str(log), header=True)
        _, starting = _timed(setup_ray_cluster, **_NODES)
        try:
            with lt.Ray(scratch=folder) as engine:
                lt.top_patterns(frame.limit(10_000), engine=engine, **_TAGS).count()
                found, mining = _timed(lt.top_patterns, frame, engine=engine, **_TAGS)
        finally:
            shutdown_ray_cluster()
        found, collecting = _timed(found.toArrow)
    expected = lt.top_patterns(log, **_TAGS)
    is_same = found.cast(expected.schema).equals(expected)
    return is_same, len(found), starting, mining, collecting


@isolated
def spark_recipe(scale):
    """Ray inside a local Spark cluster: `top_patterns` from a DataFrame to a DataFrame."""
    if importlib.util.find_spec("grpc") is None:
        print("\nSkipped spark_recipe: it needs 'ray[client]'.")
        return
    posts = int(400_000 * scale)
    log = in_child(generate.tagging_log, posts, posts // 20, posts // 20)
    is_same, rows, *times = in_child(_inside_spark, log)
    agree("the rows, in order", True, is_same)
    heading("Ray inside Spark", "Posts", "Patterns", "Starting Ray", "The call", "Collecting")
    row(f"{posts:,}", f"{rows:,}", *map(seconds, times))


SUITES = [spark_recipe]
