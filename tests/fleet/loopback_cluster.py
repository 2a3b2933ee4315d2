"""A Ray head without cores and two nodes of one core each, on loopback. Ends when its input does."""

import os
import sys

# The second keeps Ray from finding its address by way of a public DNS server.
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
from ray._private.node import Node
from ray.cluster_utils import Cluster

# Even without a dashboard or usage reports, that server asks three clouds' metadata addresses where it runs.
assert Node.start_api_server
Node.start_api_server = lambda *_, **__: None

node = {
    "node_ip_address": "127.0.0.1",
    "include_dashboard": False,
    "include_log_monitor": False,
    "no_monitor": True,
    "num_gpus": 0,
    "resources": {"TPU": 0},  # a TPU would be looked up at a metadata address too
    "object_store_memory": 100 << 20,
}
cluster = Cluster(initialize_head=True, head_node_args=node | {"num_cpus": 0})
for _ in range(2):
    cluster.add_node(**node, num_cpus=1)
print(cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
