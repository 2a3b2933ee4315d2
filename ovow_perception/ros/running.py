"""The life of a node's process."""

import ctypes
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rclpy
from rclpy.exceptions import InvalidTopicNameException
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation as rcl
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from ..errors import OvowError


def run(job: Callable[[], object]) -> int:
    """Run `job` with ROS initialised, and give the exit status. Ctrl-C and SIGTERM end it cleanly."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    _keep_freed_memory()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("ovow_perception").setLevel(logging.INFO)
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        job()
    except KeyboardInterrupt:
        pass
    except (OvowError, OSError, InvalidTopicNameException, rcl.RCLError, rcl.UnknownROSArgsError) as error:
        print(f"{Path(sys.argv[0]).stem}: {' '.join(str(error).split())}", file=sys.stderr)
        return 2
    finally:
        rclpy.try_shutdown()
    return 0


@contextmanager
def spinning(node: Node) -> Iterator[None]:
    """Serve the node's callbacks on another thread, which leaves the main one to long work and to signals."""
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    stopping, failures = threading.Event(), []

    def spin() -> None:
        try:
            while not stopping.is_set():
                executor.spin_once(timeout_sec=0.2)  # a wake alone does not end an idle node's wait
        except Exception as error:  # a node that no longer listens must not look alive
            failures.append(error)
            os.kill(os.getpid(), signal.SIGINT)

    thread = threading.Thread(target=spin, name="executor")
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        executor.wake()
        thread.join()
        executor.shutdown()
        if failures:
            raise failures[0]


def _keep_freed_memory() -> None:
    """glibc returns each frame's buffers to the kernel, and faulting them in again costs milliseconds."""
    if sys.platform == "linux":
        mallopt, trim_threshold, mmap_threshold = ctypes.CDLL(None).mallopt, -1, -3
        mallopt(trim_threshold, 256 << 20)
        mallopt(mmap_threshold, 32 << 20)


def _interrupt(*_: Any) -> None:
    # A terminal and `ros2 launch` may each send a signal: the second must not break into the clean-up.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt
