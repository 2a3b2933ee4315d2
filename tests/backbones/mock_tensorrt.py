"""The part of TensorRT's Python API that ovow calls, executed by onnxruntime on the CPU.

Names, argument order and ways of failing follow TensorRT's bindings (python/src, releases 10.3 and 11.1).
It shows that ovow keeps its side of that contract, and nothing about TensorRT itself.
"""

import ctypes
import json
import os
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import SimpleNamespace

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when onnxruntime starts, which otherwise reports its use
import onnxruntime

float32, int32, int64 = "tensor(float)", "tensor(int32)", "tensor(int64)"
NUMPY = {float32: np.float32, int32: np.int32, int64: np.int64, "tensor(uint8)": np.uint8}
NetworkDefinitionCreationFlag = SimpleNamespace(STRONGLY_TYPED=1)
__spec__ = ModuleSpec("tensorrt", None)
__version__ = "11.1.0"
built = []


def session(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(model, options)


class Logger:
    ERROR = 1

    def __init__(self, min_severity): ...


class OnnxParser:
    def __init__(self, network, logger):
        self._network = network

    def parse_from_file(self, model):
        self._network.model = Path(model).read_bytes()
        return True


class Profile(dict):
    def set_shape(self, input, min, opt, max):
        assert (np.diff([min, opt, max], axis=0) >= 0).all()
        self[input] = min, max


class Config(list):
    add_optimization_profile = list.append


class Builder:
    create_optimization_profile, create_builder_config = Profile, Config

    def __init__(self, logger): ...

    def create_network(self, flags=0):
        assert flags == (2 if __version__.startswith("10.") else 0)
        return SimpleNamespace()

    def build_serialized_network(self, network, config):
        built.append(config[0])
        return memoryview(json.dumps([len(network.model), config[0]]).encode() + b"\n" + network.model)


class Runtime:
    def __init__(self, logger): ...

    def deserialize_cuda_engine(self, serialized_engine):
        header, _, model = serialized_engine.partition(b"\n")
        size, profile = json.loads(header)
        return Engine(session(model), profile) if len(model) == size else None


class Engine:
    """Its own execution context too."""

    def __init__(self, session, profile):
        self._session, self._profile, self._shapes, self._addresses = session, profile, {}, {}
        self._types = {end.name: end.type for end in (*session.get_inputs(), *session.get_outputs())}
        self._inputs = [end.name for end in session.get_inputs()]
        self._outputs = [end.name for end in session.get_outputs()]
        self.num_io_tensors = len(self._types)

    def create_execution_context(self):
        return self

    def get_tensor_name(self, index):
        return list(self._types)[index]

    def get_tensor_dtype(self, name):
        return self._types[name]

    def set_input_shape(self, name, shape):
        self._shapes = {known: self._shapes[known] for known in self._inputs if known in self._shapes}
        self._shapes[name] = shape
        least, most = self._profile[name]
        return bool(np.less_equal(least, shape).all() and np.less_equal(shape, most).all())

    def get_tensor_shape(self, name):
        if name not in self._shapes:
            zeros = {n: np.zeros(self._shapes[n], NUMPY[self._types[n]]) for n in self._inputs}
            self._shapes.update(
                zip(self._outputs, map(np.shape, self._session.run(None, zeros)), strict=True)
            )
        return self._shapes[name]

    def set_tensor_address(self, name, memory):
        self._addresses[name] = memory
        return True

    def _buffer(self, name):
        kind = np.ctypeslib.as_ctypes_type(NUMPY[self._types[name]])
        return np.ctypeslib.as_array(
            ctypes.cast(self._addresses[name], ctypes.POINTER(kind)), self._shapes[name]
        )

    def execute_async_v3(self, stream_handle):
        results = self._session.run(None, {name: self._buffer(name) for name in self._inputs})
        for name, result in zip(self._outputs, results, strict=True):
            self._buffer(name)[:] = result
        return True
