"""A small Ray cluster of several nodes, or Spark, on this machine, for tests and benchmarks."""

import os
from pathlib import Path

import psutil

OBJECT_STORE = 100 << 20
#: So that Ray gives a dead node up within a second.
_IMPATIENT = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 300,
    "health_check_failure_threshold": 3,
}


def is_isolated():
    """Whether Ray's reports and probes are off, and there is no network for them anyway."""
    return (
        [name for name, interface in psutil.net_if_stats().items() if interface.isup] == ["lo"]
        and os.environ.get("RAY_USAGE_STATS_ENABLED") == "0"
        and (Path.home() / "ray_bootstrap_config.yaml").exists()
    )


def local_spark(more=(), master="local[2]"):
    """A session of Spark on two cores, with more settings."""
    assert is_isolated()
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "12g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    }
    return SparkSession.builder.master(master).config(map=settings | dict(more)).getOrCreate()


class Nodes:
    """A head that runs no tasks, and nodes of one CPU each."""

    def __init__(self, count):
        from ray.cluster_utils import Cluster

        assert is_isolated()
        head = {"num_cpus": 0, "include_dashboard": False, "object_store_memory": OBJECT_STORE}
        self._cluster = Cluster(True, head_node_args=head | {"_system_config": _IMPATIENT})
        self.address, self._count = self._cluster.address, count
        self.mend()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._cluster.shutdown()

    def add(self, **options):
        return self._cluster.add_node(num_cpus=1, object_store_memory=OBJECT_STORE, **options)

    def remove(self, node):
        self._cluster.remove_node(node)
        self._cluster.wait_for_nodes()

    def mend(self):
        """Replace the nodes that were killed, and return how many they were."""
        dead = [node for node in self._cluster.worker_nodes if _raylet(node).poll() is not None]
        for node in dead:
            self.remove(node)
        while len(self._cluster.worker_nodes) < self._count:
            self.add()
        return len(dead)

    @property
    def raylets(self):
        """The id of the process that is each node, by the node's id."""
        return {node.node_id: _raylet(node).pid for node in self._cluster.worker_nodes}


def _raylet(node):
    return node.all_processes["raylet"][0].process
