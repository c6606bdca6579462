"""`RecognitionService`."""

from collections.abc import AsyncIterator, Awaitable
from functools import partial

from google.protobuf.message import DecodeError

from facewire.api import checked_options
from facewire.api.visits import checked_visit_options
from facewire.common import checks
from facewire.rpc import conversion
from facewire.server.access import withhold, withhold_frame
from facewire.server.grpc.service import Service, StreamContext
from facewire.server.operations import Key
from facewire.settings import VERIFY_RATE
from facewire.types import FrameResult, Payload
from facewire.v1 import recognition_pb2 as pb

type _Requests = AsyncIterator[pb.StreamAnalyzeRequest]

_ORDER = "A stream must send one config, and then only frames."


class RecognitionService(Service):
    async def Analyze(self, request: pb.AnalyzeRequest, key: Key) -> pb.AnalyzeResponse:
        image, options = conversion.from_image(request.image), conversion.from_options(request.options)
        faces = await self._work(self._engine.analyze, image, **options)
        withhold(faces, key)
        return pb.AnalyzeResponse(faces=map(conversion.to_face, faces))

    async def StreamAnalyze(self, requests: _Requests, context: StreamContext) -> None:
        requests, stream = aiter(requests), context.stream
        first = await stream.first_message(anext(requests, None))
        if first is None or not first.HasField("config"):
            raise checks.invalid(_ORDER)
        config = first.config
        stream.live = config.live
        options = checked_options(**conversion.from_options(config.options))
        visits = checked_visit_options(**conversion.from_visit_options(config))
        await stream.run(
            await self._work(self._engine.session, options, config.video, config.live, visits),
            partial(_next_frame, requests),
            partial(_write, context),
        )

    async def Verify(self, request: pb.VerifyRequest, _: object) -> pb.VerifyResponse:
        found = await self._work(
            self._engine.verify,
            conversion.from_image(request.a),
            conversion.from_image(request.b),
            false_match_rate=conversion.field(request, "false_match_rate", VERIFY_RATE),
            aligned=(request.aligned_a, request.aligned_b),
            recognizer=conversion.field(request, "recognizer"),
            plugins=request.plugins,
            box_a=conversion.from_box(request, "box_a"),
            box_b=conversion.from_box(request, "box_b"),
        )
        return conversion.to_verification(found)

    async def GetCalibration(self, request: pb.GetCalibrationRequest, _: object) -> pb.GetCalibrationResponse:
        info = await self._work(self._engine.calibration, recognizer=conversion.field(request, "recognizer"))
        return conversion.to_calibration(info)

    async def ListPlugins(self, request: pb.ListPluginsRequest, _: object) -> pb.ListPluginsResponse:
        return pb.ListPluginsResponse(plugins=map(conversion.to_plugin, self._engine.plugins()))


def _write(context: StreamContext, result: FrameResult) -> Awaitable[None]:
    withhold_frame(result, context.key)
    return context.write(conversion.to_result(result))


async def _next_frame(requests: _Requests) -> tuple[Payload, float | None] | None:
    try:
        request = await anext(requests, None)
    except DecodeError:
        raise checks.invalid("A message of the stream cannot be parsed.") from None
    if request is None:
        return None
    if not request.HasField("frame"):
        raise checks.invalid(_ORDER)
    return conversion.from_image(request.frame.image), conversion.field(request.frame, "timestamp")
