"""Camera topics in; tracked, placed, known and unknown objects out."""

import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn

from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.impl.implementation_singleton import rclpy_implementation as rcl
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.parameter import Parameter
from tf2_msgs.msg import TFMessage

from ..detections import Detections
from ..detector import Detector
from ..errors import OvowError
from ..options import Options
from ..scene.masks import read_masks
from ..scene.rig import Rig, Shot
from .camera import Frame, open_cameras
from .embedding import with_classes
from .inbox import Inbox
from .parameters import changed, declare
from .pipeline import Decoded, Pipeline
from .reports import Reports
from .running import leave, return_freed_memory, run, spinning, wait_for
from .settings import LIVE, NodeOptions
from .subscription import NOTICE_S, Subscription, deliver_at_once

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class DetectorNode(LifecycleNode):
    """Callbacks only file each frame in the inbox. The pipeline works, with one model for all cameras."""

    def __init__(self) -> None:
        super().__init__("detector_node")
        self._options = options = declare(self, NodeOptions, LIVE)
        self._inbox: Inbox[Frame] = Inbox()
        self._cameras = open_cameras(self, options, self._inbox, lambda *info: self._rig.calibrate(*info))
        self._inbox.shares = options.shares(list(self._cameras))
        self._rig = Rig(options, read_masks(options.masks, list(self._cameras)))
        self._reports = Reports(self, self._cameras.values())
        self._detector: Detector | None = None
        """Replaced as a whole, so that a frame sees all of a change or none of it."""
        self._judged_by: object = None
        self._fused = False
        self._active, self._publishing = False, threading.Lock()

        add = self._rig.add_transforms
        self._tf = [
            Subscription(self, TFMessage, "/tf", partial(add, static=False), depth=1000),
            Subscription(
                self, TFMessage, "/tf_static", partial(add, static=True), "reliable", 100, "transient_local"
            ),
        ]
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # runs while simulated time stands still
        # In a group of its own, it goes on while a service takes its time.
        self.create_timer(0.25, self._look_around, ReentrantCallbackGroup(), steady)
        self.add_on_set_parameters_callback(self._set_parameters)
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = partial(_refusing, service.callback)

    def serve(self) -> None:
        try:
            if self._options.autostart:
                self._load()  # here, a failure ends the process with its reason
                self.trigger_configure()
                self.trigger_activate()
                self._look_around()
            with spinning(self):
                frames = [camera.frames for camera in self._cameras.values()]
                pipeline = Pipeline(self._inbox, self._cameras, self._infer, self._batch_size)
                wait_for(partial(deliver_at_once, self, frames), pipeline.run)
        finally:
            self.destroy_node()

    def destroy_node(self) -> None:
        """Lets go of DDS, which then tells the other nodes and frees its shared memory."""
        self.on_deactivate(None)
        for camera in self._cameras.values():
            camera.stop()
        time.sleep(2 * NOTICE_S)
        super().destroy_node()
        self._state_machine.destroy_when_not_in_use()  # rclpy forgets it

    def on_configure(self, state: object) -> TransitionCallbackReturn:
        try:
            self._load()
        except (OvowError, OSError) as error:
            self.get_logger().error(f"cannot configure: {error}")
            return FAILURE
        return SUCCESS

    def on_activate(self, state: object) -> TransitionCallbackReturn:
        for camera in self._cameras.values():
            camera.health.restart()
        self._active = True
        return SUCCESS

    def on_deactivate(self, state: object) -> TransitionCallbackReturn:
        with self._publishing:
            self._active = False
        return SUCCESS

    def on_cleanup(self, state: object) -> TransitionCallbackReturn:
        self.on_deactivate(None)
        self._detector = None
        return SUCCESS

    on_shutdown = on_error = on_cleanup

    def _load(self) -> None:
        if self._detector is None:
            detector = Detector(**self._options.detector_options())
            if self._options.gpu_jpeg:
                decoder = detector.decoder()
                for camera in self._cameras.values():
                    camera.decode_with(decoder)
            self._use(detector, self._options)
            for camera in self._cameras.values():
                self.get_logger().info(f"{camera.topic} -> {camera.output}")

    def _use(self, detector: Detector, options: NodeOptions) -> None:
        self._detector = detector.with_min_score(options.min_score)
        self._reports.labels(self._detector)
        self.get_logger().info(self._detector.describe())

    def _set_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        """Runs on a thread of its own. Nothing changes until all of the change is known to be good."""
        names, cameras = {parameter.name for parameter in parameters}, list(self._cameras)
        try:
            options = changed(self._options, parameters)
            shares, detector = options.shares(cameras), self._detector
            masks = read_masks(options.masks, cameras) if "masks" in names else self._rig.masks
            if detector and "classes" in names:
                detector = with_classes(detector, Options(**options.detector_options()))
        except (OvowError, OSError) as error:
            self.get_logger().warning(f"refused a change: {error}")
            return SetParametersResult(successful=False, reason=str(error))
        with self._publishing:
            self._options, self._inbox.shares, self._rig.masks = options, shares, masks
            if detector and names & {"classes", "min_score"}:
                self._use(detector, options)
        return_freed_memory()
        return SetParametersResult(successful=True)

    def _look_around(self) -> None:
        for transforms in self._tf:
            transforms.follow()
            transforms.deliver()
        for camera in self._cameras.values():
            camera.listen(self._options.max_silence) if self._active else camera.stop()
        self._reports.diagnostics(self._options, self._active)

    def _batch_size(self) -> int:
        return detector.runtime.batch_size if (detector := self._detector) else 1

    def _infer(self, jobs: Sequence[Decoded]) -> list[Callable[[], None]]:
        detector = self._detector
        if not (detector and self._active):
            return [job.camera.health.dropped for job in jobs]
        begun = zip(jobs, detector.begin([job.rgb for job in jobs]), strict=True)
        return [partial(self._publish, job, detector, finish) for job, finish in begun]

    def _publish(self, job: Decoded, detector: Detector, finish: Callable[[float], Detections]) -> None:
        found = finish(self._rig.lowest_score(detector.min_score))
        with self._publishing:
            if not self._active:
                return job.camera.health.dropped()
            if self._judged_by is not detector.classes:
                self._judged_by = detector.classes
                self._rig.forget_classes()
            for geometry in *self._tf, job.camera.info:
                geometry.deliver()
            header = job.frame.message.header
            seen = self._rig.observe(Shot.of(job.camera.topic, header, job.rgb), found, detector.min_score)
            job.camera.publish(job.frame, seen)
            if seen.objects is not None:
                self._fused = True
                for topic, camera in self._cameras.items():
                    camera.health.missing = topic not in seen.objects.cameras
            elif self._fused:
                job.camera.health.missing = True
            # Before the objects, so that a planner knows what they lack.
            self._reports.diagnostics(self._options, True, now=bool(found.blind))
            if seen.objects is not None:
                self._reports.objects(header.stamp, self._options.base_frame, seen.objects)
            return job.camera.draw(job.frame, job.rgb, seen.found)


def _refusing(change_state: Callable[[Any, Any], Any], request: Any, response: Any) -> Any:
    """rclpy raises on a transition that the present state lacks, and would never answer."""
    try:
        return change_state(request, response)
    except rcl.RCLError:
        return response


def main() -> NoReturn:
    leave(run(lambda: DetectorNode().serve()))
