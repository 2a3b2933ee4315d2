"""A ROS graph of one's own, for the demo, tests and benchmarks."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from ovow_bags.errors import OvowError

# Valid on Linux, and seldom chosen: ROS's documentation steers users to 0 to 101.
_DOMAINS = range(215, 233)
_WIDENING = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS2_EASY_MODE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTDDS_ENVIRONMENT_FILE",
    "FASTDDS_BUILTIN_TRANSPORTS",
    "CYCLONEDDS_URI",
)


@contextmanager
def private_domain() -> Iterator[int]:
    """Confine this process and its children to loopback, in a domain that no other caller holds."""
    for name in _WIDENING:
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["SKIP_DEFAULT_XML_FILE"] = "1"  # Fast DDS also reads a profile in the working directory
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for domain in _DOMAINS:
        with socket.socket(socket.AF_UNIX) as claim:
            try:
                claim.bind(f"\0ovow-domain-{domain}")  # has no file, and ends with the process
            except OSError:
                continue
            os.environ["ROS_DOMAIN_ID"] = str(domain)
            yield domain
            return
    raise OvowError(f"all {len(_DOMAINS)} private ROS domains are in use")
